# What "nginx -t" says of a mistake in atp_redis, or of its absence.

use lib 't/lib';
use Test::ATP;

add_block_preprocessor(sub {
    my $block = shift;

    $block->set_value(config => $block->config // '');
    $block->set_value(must_die => '');
});

run_tests();

__DATA__

=== TEST 1: no server
--- http_config
    atp_redis { timeout 1s; }
--- error_log
"atp_redis" directive has no "server"



=== TEST 2: a bad port
--- http_config
    atp_redis { server 127.0.0.1:99999; }
--- error_log
invalid port in Redis server "127.0.0.1:99999"



=== TEST 3: a URL, whose password stays out of the log
--- http_config
    atp_redis { server redis://:hunter2@127.0.0.1; }
--- error_log
"server" directive takes HOST:PORT or unix:PATH, not a URL
--- no_error_log
hunter2



=== TEST 4: two plain servers
--- http_config
    atp_redis { server 127.0.0.1:1; server 127.0.0.1:2; }
--- error_log
has several servers, which needs "sentinel" or "cluster"



=== TEST 5: Sentinel and Cluster together
--- http_config
    atp_redis { server 127.0.0.1; cluster; sentinel main; }
--- error_log
has both "sentinel" and "cluster"



=== TEST 6: a user without a password
--- http_config
    atp_redis { server 127.0.0.1; user atp; }
--- error_log
has a "user" but no "password_file"



=== TEST 7: a prefix with a hash tag
--- http_config
    atp_redis { server 127.0.0.1; prefix "{atp}:"; }
--- error_log
invalid value "{atp}:" in "prefix" directive



=== TEST 8: TLS settings without TLS
--- http_config
    atp_redis { server 127.0.0.1; ssl_name redis.test; }
--- error_log
has TLS settings but no "ssl on"



=== TEST 9: the API without Redis
--- http_config
    atp_model main { url http://127.0.0.1/v1; model m; }
    atp_agent assistant { model main; }
--- config
    location /api/ { atp assistant; atp_user alice; }
--- error_log
"atp" directive requires "atp_redis"



=== TEST 10: a managed service with no replica to fail over to
--- http_config
    atp_redis { server 127.0.0.1; managed; replicas 0; }
--- error_log
has "managed", which needs "replicas" above 0
