package Test::ATP;

# "use Test::ATP;" opens a file of Test::Nginx::Socket blocks.  It loads that
# library where it is installed and Test::ATP::Runner elsewhere, has the module
# loaded, and starts a Redis at $TEST_NGINX_REDIS for this file alone.

use strict;
use warnings;

use Cwd qw(abs_path);
use File::Basename qw(dirname);
use File::Temp qw(tempdir);
use IO::Socket::INET;
use POSIX qw(WNOHANG _exit);
use Time::HiRes qw(sleep);

my $owner = $$;
my (@reserved, $redis);


sub import {
    my $root = abs_path(dirname(__FILE__) . '/../../..');
    my $port = reserve_port();

    # under "perl -c" no END block would clean up
    my $directory = $^C ? '' : tempdir('atp-XXXXXX', TMPDIR => 1, CLEANUP => 1);

    $ENV{PATH} .= ':/usr/sbin';
    $ENV{TEST_NGINX_BINARY} = $ENV{ATP_NGINX} // 'nginx';
    $ENV{TEST_NGINX_LOAD_MODULES} = abs_path($ENV{ATP_MODULE}
        // "$root/build/ngx_http_atp_module.so");
    $ENV{TEST_NGINX_LOG_LEVEL} = $ENV{ATP_LOG_LEVEL} // 'info';
    $ENV{TEST_NGINX_SERVROOT} = "$directory/servroot";
    $ENV{TEST_NGINX_HTML_DIR} = "$directory/servroot/html";
    $ENV{TEST_NGINX_SERVER_PORT} = $port;
    $ENV{TEST_NGINX_CLOSED_PORT} = reserve_port();
    $ENV{TEST_NGINX_TIMEOUT} = $ENV{ATP_TIMEOUT} // 20;
    $ENV{TEST_NGINX_REDIS} = start_redis($directory) unless $^C;

    my $class = 'Test::Nginx::Socket';

    if (grep { -f "$_/Test/Nginx/Socket.pm" } @INC) {
        require Test::Nginx::Socket;

        # it pastes this after "listen", and would take every interface
        Test::Nginx::Util::server_port("127.0.0.1:$port");

    } else {
        require Test::ATP::Runner;
        $class = 'Test::ATP::Runner';
    }

    @_ = ($class, 'no_plan');
    goto &{ $class->can('import') };
}


# bound but not listening: only a server that asks for this port can take it

sub reserve_port {
    my $socket = IO::Socket::INET->new(LocalAddr => '127.0.0.1:0',
                                       Proto => 'tcp', ReuseAddr => 1)
        or die "cannot bind a port: $@";

    push @reserved, $socket;

    return $socket->sockport;
}


sub spawn {
    my ($log, @argv) = @_;

    my $pid = fork // die "fork: $!";
    return $pid if $pid;

    open STDOUT, '>>', $log and open STDERR, '>&', \*STDOUT and exec @argv;

    warn "cannot run $argv[0]: $!\n";
    _exit(127);
}


# false if the process exits first; its status is then in $?

sub wait_ready {
    my ($pid, $ready) = @_;

    for (1 .. $ENV{TEST_NGINX_TIMEOUT} / 0.002) {
        return 0 if waitpid($pid, WNOHANG);
        return 1 if $ready->();
        sleep 0.002;
    }

    kill KILL => $pid;
    die "process $pid did not start in time";
}


sub start_redis {
    my $directory = shift;
    my $port = reserve_port();
    my $address = "127.0.0.1:$port";
    my $binary = $ENV{ATP_REDIS_SERVER} // 'redis-server';

    $redis = spawn("$directory/redis.log", $binary, '--port', $port,
                   qw(--bind 127.0.0.1 --appendonly yes --appendfsync always),
                   '--dir', $directory,
                   '--save', '');

    wait_ready($redis, sub { IO::Socket::INET->new($address) })
        or die "$binary did not start";

    return $address;
}


END {
    if ($redis && $$ == $owner) {
        local $?;
        kill KILL => $redis;
        waitpid $redis, 0;
    }
}

1;
