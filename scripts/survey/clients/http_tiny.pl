use strict;
use HTTP::Tiny;

my $reply = HTTP::Tiny->new(timeout => $ARGV[1])->get($ARGV[0]);
die "$reply->{content}\n" unless $reply->{success};
print $reply->{content};
