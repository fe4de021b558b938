# Tests agents.conf and locations.conf against a Redis and a scripted model of
# its own. It needs Test::Nginx from CPAN. Run it with "prove site.t".

use strict;
use warnings;

use File::Temp qw(tempdir);
use FindBin;
use HTTP::Tiny;
use JSON::PP;

my $scratch;

BEGIN {
    $scratch = tempdir(CLEANUP => 1);
    chmod 0755, $scratch;

    $ENV{PATH} .= ':/usr/sbin';
    $ENV{PYTHONPATH} //= '/usr/share/libnginx-mod-http-atp';
    $ENV{TEST_NGINX_LOAD_MODULES}
        //= '/usr/lib/nginx/modules/ngx_http_atp_module.so';
    $ENV{TEST_NGINX_SERVROOT} = "$scratch/servroot";
    $ENV{TEST_NGINX_SERVER_PORT} //= 1984;
}

use Test::Nginx::Socket 'no_plan';
Test::Nginx::Util::server_port("127.0.0.1:$ENV{TEST_NGINX_SERVER_PORT}");

my $key = 'a-key-for-this-test-0123456789abcdef';

my $model_pid = open my $model, '-|', qw(python3 -m scripted_model --script),
    "$FindBin::Bin/replies.json" or die "cannot run python3: $!";
chomp(my $model_url = <$model>);

my $redis_pid = open my $redis, '-|', qw(redis-server --port 0 --dir), $scratch,
    qw(--unixsocket redis.sock --unixsocketperm 777) or die "no Redis: $!";
while (<$redis>) { last if /ready to accept/i }

END { kill KILL => grep { $_ } $model_pid, $redis_pid }

add_block_preprocessor(sub {
    my $block = shift;

    $block->set_value(http_config => qq{
        atp_redis      { server unix:$scratch/redis.sock; volatile; }
        atp_model main { url $model_url; model scripted; }
        include $FindBin::Bin/agents.conf;
    });
    $block->set_value(config => "include $FindBin::Bin/locations.conf;");
    $block->set_value(user_files => ">>> ../conf/atp.keys\n$key alice\n");
});

# Makes a chat, and puts its id where the request says CHAT.
sub use_new_chat {
    my $block = shift;
    my $api = "http://127.0.0.1:$ENV{TEST_NGINX_SERVER_PORT}/api/v1";

    my $reply = HTTP::Tiny->new(no_proxy => '127.0.0.1')->post(
        "$api/workspaces/default/chats",
        { headers => { Authorization => "Bearer $key",
                       'Content-Type' => 'application/json' },
          content => '{}' });

    my $id = decode_json($reply->{content})->{data}{id};

    $block->set_value(request => $block->request =~ s/CHAT/$id/r);
}

run_tests();

__DATA__

=== TEST 1: a caller without a key is refused
--- request
GET /api/v1/workspaces
--- error_code: 401



=== TEST 2: the assistant may make a plan
--- init: main::use_new_chat($block)
--- request
POST /api/v1/atp/v3/chats/CHAT/messages
{"message": "Plan my trip"}
--- more_headers
Authorization: Bearer a-key-for-this-test-0123456789abcdef
Content-Type: application/json
Accept: text/event-stream
--- response_body_like eval
qr/"agent\.plan".*"turn\.completed".*"answer":"Your trip is planned\."/s
--- no_error_log
[error]



=== TEST 3: a key without the group "admins" cannot list the users
--- request
GET /api/v1/admin/users
--- more_headers
Authorization: Bearer a-key-for-this-test-0123456789abcdef
--- error_code: 403
