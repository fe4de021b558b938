# What "nginx -t" says of a mistake in a block, and which line it names.

use lib 't/lib';
use Test::ATP;
use Test::ATP::Site;

add_block_preprocessor(\&as_included_file);

run_tests();

__DATA__

=== TEST 1: an unknown directive
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        temperature 1;
    }
--- error_log
unknown directive "temperature" in case.conf:2



=== TEST 2: too many arguments
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        retry_tries 1 2;
    }
--- error_log
invalid number of arguments in "retry_tries" directive in case.conf:2



=== TEST 3: a directive twice
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        url http://127.0.0.1/v2;
    }
--- error_log
"url" directive is duplicate in case.conf:2



=== TEST 4: a block in a block
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        price { }
    }
--- error_log
unexpected "{" in case.conf:2



=== TEST 5: an unknown protocol
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        protocol gemini;
    }
--- error_log
invalid value "gemini" in "protocol" directive, it must be "openai_chat", "openai_responses" or "anthropic" in case.conf:2



=== TEST 6: a token count with a unit
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        context_window 128k;
    }
--- error_log
invalid value "128k" in "context_window" directive, it must be a plain number above 0 in case.conf:2



=== TEST 7: no tries at all
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        retry_tries 0;
    }
--- error_log
invalid value "0" in "retry_tries" directive, it must be a plain number above 0 in case.conf:2



=== TEST 8: a delay that is no time
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        retry_delay 1s soon;
    }
--- error_log
invalid value "soon" in "retry_delay" directive, it must be a time up to 365d in case.conf:2



=== TEST 9: a timeout of zero
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        read_timeout 0;
    }
--- error_log
invalid value "0" in "read_timeout" directive, it must be a time above 0 and up to 365d in case.conf:2



=== TEST 10: a price with a decimal comma
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        price input=2,50 output=10;
    }
--- error_log
invalid value "2,50" in "price" directive, it must be dollars, such as 2.50, with up to 6 decimals in case.conf:2



=== TEST 11: half a price
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        price input=1;
    }
--- error_log
"price" directive must have both "input=" and "output=" in case.conf:2



=== TEST 12: a parameter twice
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        price input=1 output=2 input=3;
    }
--- error_log
duplicate parameter "input=3" in case.conf:2



=== TEST 13: an unknown parameter
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        price input=1 output=2 cache=3;
    }
--- error_log
invalid parameter "cache=3" in case.conf:2



=== TEST 14: a body that is not JSON
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        body '{top_p: 1}';
    }
--- error_log
line 1 of "{top_p: 1}" is not valid JSON (invalid string in json text) in case.conf:2



=== TEST 15: a body that is not an object
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        body '[1]';
    }
--- error_log
"[1]" is not a JSON object in case.conf:2



=== TEST 16: a header name with a colon
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        header X-Team: one;
    }
--- error_log
invalid value "X-Team:" in "header" directive, it must be the name of a header in case.conf:2



=== TEST 17: an unknown fallback
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        fallback spare;
    }
--- error_log
unknown atp_model "spare" in case.conf:2



=== TEST 18: a key variable that is not set
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        key_env ATP_TEST_UNSET;
    }
--- error_log
the environment variable "ATP_TEST_UNSET" is empty or not set in case.conf:2



=== TEST 19: a key given twice
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        key_file FILES/text.md; key_env PATH;
    }
--- error_log
"key_env" directive is duplicate in case.conf:2



=== TEST 20: a key file of two lines
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        key_file FILES/atp.keys;
    }
--- error_log
"FILES/atp.keys" has more than one line in case.conf:2



=== TEST 21: a missing certificate
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        ssl_trusted_certificate FILES/ca.pem;
    }
--- error_log
open() "FILES/ca.pem" failed (2: No such file or directory) in case.conf:2



=== TEST 22: a model without a url
--- http_config
    atp_model x { model m; }
--- error_log
no "url" is defined in atp_model "x" in case.conf:1



=== TEST 23: a model without a name at its provider
--- http_config
    atp_model x { url http://127.0.0.1/v1; }
--- error_log
no "model" is defined in atp_model "x" in case.conf:1



=== TEST 24: a url of another protocol
--- http_config
    atp_model x { url ftp://127.0.0.1/v1; model m; }
--- error_log
invalid url scheme "ftp": it must be http or https in case.conf:1



=== TEST 25: an output limit that fills the window
--- http_config
    atp_model x { url http://127.0.0.1/v1; model m;
        context_window 100; max_output_tokens 100; }
--- error_log
"max_output_tokens" of "x" leaves no room in its "context_window" in case.conf:1



=== TEST 26: a name twice
--- http_config
    atp_model main { url http://127.0.0.1/v1; model m; }
--- error_log
duplicate name "main" in "atp_model" directive in case.conf:1



=== TEST 27: a name with a space
--- http_config
    atp_agent "my agent" { model main; }
--- error_log
invalid value "my agent" in "atp_agent" directive



=== TEST 28: a fallback cycle
--- http_config
    atp_model a { url http://127.0.0.1/v1; model m; fallback b; }
    atp_model b { url http://127.0.0.1/v1; model m; fallback a; }
--- error_log
fallback cycle: "a" leads back to "b" in case.conf:2



=== TEST 29: an agent without a model
--- http_config
    atp_agent x { prompt Hello; }
--- error_log
no "model" is defined in atp_agent "x" in case.conf:1



=== TEST 30: an unknown title model
--- http_config
    atp_agent x { model main;
        title_model small;
    }
--- error_log
unknown atp_model "small" in case.conf:2



=== TEST 31: an unknown delegate
--- http_config
    atp_agent x { model main;
        delegate assistant scout;
    }
--- error_log
unknown atp_agent "scout" in case.conf:2



=== TEST 32: a delegate twice
--- http_config
    atp_agent x { model main;
        delegate assistant assistant;
    }
--- error_log
duplicate name "assistant" in "delegate" directive in case.conf:2



=== TEST 33: an agent that delegates to itself
--- http_config
    atp_agent x { model main;
        delegate x;
    }
--- error_log
delegation cycle: "x" reaches "x", which delegates to "x" in case.conf:2



=== TEST 34: a delegation cycle of three
--- http_config
    atp_agent a { model main; delegate b; }
    atp_agent b { model main; delegate assistant c; }
    atp_agent c { model main; delegate a; }
--- error_log
delegation cycle: "c" reaches "b", which delegates to "c" in case.conf:3



=== TEST 35: an unknown MCP server
--- http_config
    atp_agent x { model main;
        mcp wiki;
    }
--- error_log
unknown atp_mcp "wiki" in case.conf:2



=== TEST 36: an unknown skill
--- http_config
    atp_agent x { model main;
        skills haiku;
    }
--- error_log
unknown atp_skill "haiku" in case.conf:2



=== TEST 37: an unknown tool
--- http_config
    atp_agent x { model main;
        tools teleport;
    }
--- error_log
"teleport" is neither a built-in tool nor an atp_client_tool in case.conf:2



=== TEST 38: two prompts
--- http_config
    atp_agent x { model main;
        prompt Hello; prompt_file FILES/text.md;
    }
--- error_log
"prompt_file" directive is duplicate in case.conf:2



=== TEST 39: an empty list of groups does not admit everyone
--- http_config
    atp_agent x { model main;
        groups "";
    }
--- error_log
invalid value "" in "groups" directive, it must be one or more names in UTF-8 in case.conf:2



=== TEST 40: a pool used as an MCP server
--- http_config
    atp_package_pool p { url http://127.0.0.1/mcp; }
    atp_agent x { model main; mcp p; }
--- error_log
"p" is an atp_package_pool, not an atp_mcp in case.conf:2



=== TEST 41: a personal setting without a secret
--- http_config
    atp_mcp x { url http://127.0.0.1/mcp;
        user_setting token header=Authorization;
    }
--- error_log
"user_setting" directive requires "atp_secret_file" in case.conf:2



=== TEST 42: a personal setting without a header
--- http_config
    atp_mcp x { url http://127.0.0.1/mcp;
        user_setting token;
    }
--- error_log
"user_setting" directive must have "header=" in case.conf:2



=== TEST 43: a personal setting twice
--- http_config
    atp_mcp x { url http://127.0.0.1/mcp;
        user_setting t header=A; user_setting t header=B;
    }
--- error_log
duplicate name "t" in "user_setting" directive in case.conf:2



=== TEST 44: quotes inside a parameter
--- http_config
    atp_mcp x { url http://127.0.0.1/mcp;
        user_setting t header=A label="Token";
    }
--- error_log
invalid parameter "label="Token"", quotes go around all of it in case.conf:2



=== TEST 45: a header for a pool's setting
--- http_config
    atp_package_pool x { url http://127.0.0.1/mcp;
        user_setting t header=A;
    }
--- error_log
"user_setting" directive takes no "header=" or "prefix=" in atp_package_pool in case.conf:2



=== TEST 46: max_calls on an MCP server
--- http_config
    atp_mcp x { url http://127.0.0.1/mcp;
        max_calls 4;
    }
--- error_log
"max_calls" directive is allowed only in atp_package_pool in case.conf:2



=== TEST 47: a misspelt approval
--- http_config
    atp_mcp x { url http://127.0.0.1/mcp; tools delete; approve delte; }
--- error_log
"delte" is not among the "tools" of "x" in case.conf:1



=== TEST 48: a second Redis
--- http_config
    atp_redis { server 127.0.0.1; }
--- error_log
"atp_redis" directive is duplicate in case.conf:1



=== TEST 49: a queue that is no number
--- http_config
    atp_slots 4 queue=many;
--- error_log
invalid value "many" in "atp_slots" directive, it must be a plain number in case.conf:1



=== TEST 50: a lease of zero
--- http_config
    atp_lease_time 0;
--- error_log
invalid value "0" in "atp_lease_time" directive, it must be a time above 0 and up to 365d in case.conf:1



=== TEST 51: too little memory for a worker
--- http_config
    atp_worker_memory 256;
--- error_log
invalid value "256" in "atp_worker_memory" directive, it must be a size of at least 1m in case.conf:1
