<?php
$context = stream_context_create(["http" => ["timeout" => (float) $argv[2]]]);
$body = file_get_contents($argv[1], false, $context);
if ($body === false) exit(1);
echo $body;
