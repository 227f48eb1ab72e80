const reply = await fetch(process.argv[2], { signal: AbortSignal.timeout(1000 * process.argv[3]) });
if (!reply.ok) process.exit(1);
process.stdout.write(await reply.text());
