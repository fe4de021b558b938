# A whole turn in one process, with this nginx as its own model.

use lib 't/lib';
use Test::ATP;

use HTTP::Tiny;
use JSON::PP;

# A chat's id is known only once nginx runs.
sub use_new_chat {
    my $block = shift;
    my $origin = "http://127.0.0.1:$ENV{TEST_NGINX_SERVER_PORT}";

    my $reply = HTTP::Tiny->new(no_proxy => '127.0.0.1')->post(
        "$origin/api/v1/workspaces/default/chats",
        { headers => { 'Content-Type' => 'application/json' },
          content => '{}' });

    my $id = decode_json($reply->{content})->{data}{id};

    $block->set_value(request => $block->request =~ s/CHAT/$id/r);
}

add_block_preprocessor(sub {
    my $block = shift;

    $block->set_value(http_config => <<'END');
    atp_redis { server $TEST_NGINX_REDIS; }
    atp_model own {
        url http://127.0.0.1:$TEST_NGINX_SERVER_PORT/v1;
        model any;
        retry_delay 1ms;
    }
    atp_agent assistant { model own; prompt "Be brief."; }
END
});

run_tests();

__DATA__

=== TEST 1: a message is answered with its turn's events
--- config
    location /api/v1/ { atp assistant; atp_user alice; }

    location = /v1/chat/completions {
        default_type text/event-stream;
        return 200 'data: {"choices":[{"delta":{"content":"Hello, "}}]}\n\ndata: {"choices":[{"delta":{"content":"Alice."},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n';
    }
--- init: main::use_new_chat($block)
--- request
POST /api/v1/atp/v3/chats/CHAT/messages
{"message": "Hello"}
--- more_headers
Accept: text/event-stream
Content-Type: application/json
--- response_headers
X-Envai-Contract-Version: 3
--- response_body_like eval
qr/\Aid: 1\n.*"turn\.accepted".*"text":"Hello, Alice\.".*"turn\.completed"[^\n]*\n\n\z/s
--- no_error_log
[error]
[alert]



=== TEST 2: a model that keeps failing ends the turn, and its words stay in the log
--- config
    location /api/v1/ { atp assistant; atp_user alice; }

    location = /v1/chat/completions {
        return 500 '{"error":{"message":"the disks are on fire"}}';
    }
--- init: main::use_new_chat($block)
--- request
POST /api/v1/atp/v3/chats/CHAT/messages
{"message": "Hello"}
--- more_headers
Accept: text/event-stream
Content-Type: application/json
--- response_body_like eval
qr/\A(?!.*on fire).*"turn\.failed"[^\n]*\n\n\z/s
--- error_log
the disks are on fire
--- no_error_log
[alert]
