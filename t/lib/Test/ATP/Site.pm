package Test::ATP::Site;

# What most blocks need around the directives that they test.

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT = qw(with_api as_included_file);

my $blocks = <<'END';
    atp_redis { server $TEST_NGINX_REDIS; }
    atp_model main { url http://127.0.0.1:$TEST_NGINX_CLOSED_PORT/v1; model m; }
    atp_agent assistant { model main; }
END

my @files = (
    [ 'atp.keys' => "key-alice alice groups=staff,eng\n"
                    . "key-bob bob\n"
                    . "key-portal portal groups=services acts_for\n" ],
    [ 'atp.secret' => 'a' x 32 . "\n" ],
    [ 'text.md' => "Be brief.\n" ],
    [ 'sso.conf' => <<'END' ],
    auth_request /auth;
    auth_request_set $sso_user $cookie_session;
    atp_user $sso_user;
END
);

my $sign_on = <<'END';
    location = /auth {
        internal;
        if ($cookie_session = "") { return 401; }
        if ($cookie_session = banned) { return 403; }
        if ($cookie_session = broken) { return 502; }
        return 204;
    }
END


# Adds Redis, the model "main", the agent "assistant" and the files above.
# "FILES" stands for their directory.  A block's own file wins over ours.

sub with_site {
    my $block = shift;
    my $own = $block->user_files // [];

    if (!ref $own) {
        $own = [ map { [ split /\n/, $_, 2 ] } grep { length }
                 split /^>>> /m, $own ];
    }

    $block->set_value(user_files => [ @files, @$own ]);
    $block->set_value(http_config => $blocks . ($block->http_config // ''));
    $block->set_value(config => $block->config // '');

    for my $section (qw(http_config config error_log)) {
        my $text = $block->$section;
        next if !defined $text || ref $text;

        $text =~ s/\bFILES\b/$ENV{TEST_NGINX_HTML_DIR}/g;
        $block->set_value($section => $text);
    }
}


# A block's "config" goes inside "location /api/v1/", with the lines that all
# blocks share, unless it has a location of ours itself.  Without one, the
# location takes the keys above.  "sso.conf" signs callers in by a cookie.

sub with_api {
    my ($block, $shared) = @_;
    my $config = $block->config // 'atp_key_file FILES/atp.keys;';

    if ($config !~ /\batp(?:_jwks)?[ ;]/) {
        $config = join "\n", 'location /api/v1/ { atp assistant;', $config,
                             $shared // '', "}\n";
    }

    $block->set_value(config => $config . $sign_on);

    with_site($block);
}


# For a configuration that must be refused: moves its text into the file
# "case.conf", so that a block can say which line the message names.

sub as_included_file {
    my $block = shift;
    my $section = defined $block->config ? 'config' : 'http_config';
    my $text = $block->$section;
    my $error = $block->error_log;

    $text =~ s/\bFILES\b/$ENV{TEST_NGINX_HTML_DIR}/g;
    $error =~ s{\bcase\.conf:}{FILES/case.conf:}g;

    $block->set_value($section => "include FILES/case.conf;\n");
    $block->set_value(error_log => $error);
    $block->set_value(must_die => '');

    with_site($block);

    push @{ $block->user_files }, [ 'case.conf' => "$text\n" ];
}

1;
