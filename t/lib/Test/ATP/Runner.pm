package Test::ATP::Runner;

# Runs Test::Nginx::Socket blocks where that library is not installed.  It
# lays the server out in the same way, and refuses a section that it lacks.

use Test::Base -Base;

use File::Basename qw(dirname);
use File::Path qw(make_path remove_tree);
use IO::Socket::INET;

our @EXPORT = qw(run_tests add_block_preprocessor no_long_string no_shuffle
                 no_root_location master_on workers);

my %sections = map { $_ => 1 } qw(
    main_config http_config config user_files init request more_headers
    error_code response_headers response_body response_body_like
    response_body_unlike error_log no_error_log must_die ONLY LAST SKIP);

my $root = $ENV{TEST_NGINX_SERVROOT};
my $log = "$root/logs/error.log";
my $address = "127.0.0.1:$ENV{TEST_NGINX_SERVER_PORT}";

my ($master, $workers, $root_location) = ('off', 1, 'location / { }');
my (@preprocessors, $nginx);


# Test::Base gives a sub a $self, unless it has a prototype.

sub add_block_preprocessor ($) { unshift @preprocessors, shift }
sub master_on () { $master = 'on' }
sub workers ($) { $workers = shift }
sub no_root_location () { $root_location = '' }
sub no_long_string () { }
sub no_shuffle () { }


sub expand ($) {
    my $text = shift // '';

    $text =~ s{\$(TEST_NGINX_\w+)}{$ENV{$1} // die "$1 is not set"}ge;

    return $text;
}


sub write_file ($$) {
    my ($path, $content) = @_;

    make_path(dirname($path));
    open my $file, '>:raw', $path or die "$path: $!";
    print $file expand($content);
}


sub read_log () {
    open my $file, '<', $log or die "$log: $!";
    return <$file>;
}


sub write_server ($) {
    my $block = shift;
    my $files = $block->user_files // [];
    my %config = map { $_ => $block->$_ // '' }
                     qw(main_config http_config config);
    my $temp = join ' ', map { "${_}_temp_path $root/${_}_temp;" }
                             qw(client_body proxy fastcgi scgi uwsgi);

    if (!ref $files) {
        $files = [ map { [/\A(\S+).*\n?((?s).*)/] }
                   grep { length } split /^>>> /m, $files ];
    }

    remove_tree($root);
    write_file($log, '');
    write_file("$root/html/$_->[0]", $_->[1]) for @$files;

    write_file("$root/conf/nginx.conf", <<"END");
load_module $ENV{TEST_NGINX_LOAD_MODULES};
daemon off; master_process $master; worker_processes $workers;
error_log stderr $ENV{TEST_NGINX_LOG_LEVEL}; pid logs/nginx.pid;
$config{main_config}
http {
access_log logs/access.log; default_type text/plain; $temp
$config{http_config}
server {
listen $address; server_name localhost; client_max_body_size 30M;
$config{config}
$root_location
}
}
events { worker_connections 64; }
END
}


sub start_nginx () {
    $nginx = Test::ATP::spawn($log, $ENV{TEST_NGINX_BINARY}, '-p', "$root/",
                              '-c', "$root/conf/nginx.conf", '-e', 'stderr');

    Test::ATP::wait_ready($nginx, sub { -s "$root/logs/nginx.pid" })
        or undef $nginx;

    return $nginx;
}


sub stop_nginx () {
    local $?;

    # without a master, a signal that comes before the event loop is missed
    while ($nginx && kill TERM => $nginx) {
        last if waitpid $nginx, POSIX::WNOHANG();
        Time::HiRes::sleep(0.005);
    }

    undef $nginx;
}


sub exchange ($) {
    my $block = shift;
    my ($line, $body) = split /\n/, $block->request =~ s/\A\s+|\s+\z//gr, 2;
    my ($method, $uri, $version) = split ' ', $line;
    my @headers = grep { /\S/ && !/^\s*#/ }
                       split /\n/, $block->more_headers // '';
    my %defaults = (Host => 'localhost', Connection => 'close');

    $body //= '';
    $defaults{'Content-Length'} = length $body
        if length $body && !grep { /^Transfer-Encoding:/i } @headers;

    for my $name (sort keys %defaults) {
        unshift @headers, "$name: $defaults{$name}"
            unless grep { /^$name:/i } @headers;
    }

    local $SIG{PIPE} = 'IGNORE';
    local $SIG{ALRM} = sub { die $block->name . ": no whole response\n" };
    alarm $ENV{TEST_NGINX_TIMEOUT};

    my $socket = IO::Socket::INET->new($address) or die "$address: $@";
    print $socket join "\r\n", "$method $uri " . ($version // 'HTTP/1.1'),
                               @headers, '', $body;
    my $response = do { local $/; <$socket> };

    alarm 0;

    return $response // '';
}


sub parse_response ($) {
    my ($head, $rest) = split /\r\n\r\n/, shift, 2;
    my ($status) = ($head // '') =~ m{\AHTTP/\S+ (\d+)};
    my ($body, %headers) = ('');

    for (split /\r\n/, $head // '') {
        push @{ $headers{lc $1} }, $2 if /^([^: ]+):\s*(.*)/;
    }

    return ($status, \%headers, $rest // '')
        unless $headers{'transfer-encoding'};

    while ($rest =~ s/\A(?:\r\n)?([0-9a-f]+)\r\n//i) {
        $body .= substr $rest, 0, hex $1, '';
    }

    return ($status, \%headers, $body);
}


sub check_response ($) {
    my $block = shift;
    my $name = $block->name;
    my ($status, $headers, $body) = parse_response(exchange($block));

    is($status, ($block->error_code // 200) + 0, "$name - status")
        or diag($body);

    for (split /\n+/, $block->response_headers // '') {
        my ($absent, $header, $value) = /^\s*(!?)\s*([^:\s]+):?\s*(.*?)\s*$/;

        is(join(', ', @{ $headers->{lc $header} // [] }), $absent ? '' : $value,
           "$name - header $header");
    }

    my ($exact, $like, $unlike) = map { scalar $block->$_ }
        qw(response_body response_body_like response_body_unlike);

    if ((grep { defined } $exact, $like, $unlike) > 1) {
        fail("$name - Test::Nginx checks only one response_body section");
    }

    $like = $exact if ref $exact;

    is($body, expand($exact), "$name - body") if defined $exact && !ref $exact;
    like($body, qr/$like/s, "$name - body") if defined $like;
    unlike($body, qr/$unlike/s, "$name - body") if defined $unlike;
}


sub patterns ($) {
    my $section = shift // [];
    my @patterns = ref $section eq 'ARRAY' ? @$section
                 : ref $section            ? $section
                 :                           split /\n+/, $section;

    return map { ref $_ ? $_ : qr/\Q$_\E/ } @patterns;
}


sub check_log ($) {
    my $block = shift;
    my $name = $block->name;
    my @lines = read_log();
    my @banned = (patterns($block->no_error_log),
                  qr/\[alert\]|script failed|Sanitizer|runtime error:/);

    for my $pattern (patterns($block->error_log)) {
        ok(scalar(grep { /$pattern/ } @lines), "$name - log has $pattern")
            or diag(@lines);
    }

    for my $pattern (@banned) {
        is(join('', grep { /$pattern/ } @lines), '', "$name - no $pattern");
    }
}


sub run_block ($) {
    my $block = shift;
    my $name = $block->name;

    for (grep { !$sections{$_} } @{ $block->_section_order }) {
        fail("$name - the section \"$_\" is not supported");
    }

    write_server($block);

    my $started = start_nginx();

    if (defined $block->must_die) {
        is($started ? 'it started' : $?, 1 << 8, "$name - nginx refuses");
        stop_nginx();

    } elsif (!$started) {
        fail("$name - nginx did not start");
        diag(read_log());

    } else {
        eval($block->init // '');
        die "$name - init failed: $@" if $@;

        check_response($block);
        stop_nginx();
    }

    check_log($block);
}


sub run_tests () {
    for my $block (blocks()) {
        $_->($block) for @preprocessors;
        run_block($block);
    }
}


END { stop_nginx() }
