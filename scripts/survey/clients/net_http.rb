require "net/http"

url = URI(ARGV[0])
Net::HTTP.start(url.host, url.port, open_timeout: ARGV[1].to_f, read_timeout: ARGV[1].to_f) do |http|
  reply = http.get(url.path)
  reply.value # raises unless the status is 2xx
  print reply.body
end
