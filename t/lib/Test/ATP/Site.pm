package Test::ATP::Site;

# What most blocks need around the directives that they test.

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT = qw(with_site as_included_file);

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
);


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
