# docs/directives.md has every directive and variable of the code, in the
# right contexts, and no others.

use strict;
use warnings;

use Test::More;

my %contexts_of_table = (
    redis    => ['atp_redis'],
    endpoint => [qw(atp_model atp_mcp atp_package_pool atp_archive atp_otel)],
    archive  => ['atp_archive'],
    otel     => ['atp_otel'],
    model    => ['atp_model'],
    source   => [qw(atp_mcp atp_package_pool)],
    agent    => ['atp_agent'],
    credentials => ['atp_credentials'],
);

my %contexts_of_flag = (
    NGX_HTTP_MAIN_CONF => ['http'],
    NGX_HTTP_LOC_CONF  => ['location'],
    NGX_ATP_ANY_CONF   => [qw(http server location)],
);


sub slurp {
    local (@ARGV, $/) = @_;
    return join '', <>;
}


my $code = slurp(glob 'ngx_atp_module/{conf,conf/*,worker}/*.c');
my $page = slurp('docs/directives.md');
my (%coded, %documented);

while ($code =~ /ngx_command_t +ngx_atp_(\w*?)_?commands\[\] = (.*?)^};/gms) {
    my ($table, $rows) = ($1, $2);

    while ($rows =~ /ngx_string\("(\w+)"\),\s+(\w+)/g) {
        my $contexts = $table ? $contexts_of_table{$table}
                              : $contexts_of_flag{$2};

        $coded{"$1 in $_"} = 1 for @{ $contexts // ['an unknown context'] };
    }
}

# the two kinds of source share a table, and these handlers tell them apart
delete @coded{'max_calls in atp_mcp', 'oauth in atp_package_pool'};

# the archive refuses a key, since its requests are signed
delete @coded{map { "key_$_ in atp_archive" } qw(file env header)};

for (split /^### /m, $page =~ s/\A.*?^### //msr) {
    my ($name) = /\A(\w+)/;
    my ($contexts) = /^Syntax:  $name\b.*^Default: .+?^Context: ([^\n]+)/ms;

    $documented{"$name in $_"} = 1 for split /, /, $contexts // 'no context';
}

cmp_ok(scalar keys %coded, '>', 100, 'the command tables were found');

is_deeply([sort grep { !$documented{$_} } keys %coded], [],
          'every directive is documented');
is_deeply([sort grep { !$coded{$_} } keys %documented], [],
          'every documented directive exists');

my $variables = slurp('ngx_atp_module/api/access/ngx_atp_variables.c');

is_deeply([sort $page =~ /^\| `\$(\w+)`/gm],
          [sort $variables =~ /ngx_string\("(\w+)"\)/g],
          'the variables are the same');

done_testing();
