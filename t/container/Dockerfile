# Stand-ins for the three published images, for a machine that reaches no
# registry. Each has what the Dockerfile and deploy/ use of the real one.

FROM atp-test-debian AS nginx
RUN apt-get update \
    && apt-get install -y --no-install-recommends nginx curl ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && mkdir -p /usr/lib/nginx/modules
STOPSIGNAL SIGQUIT
CMD ["nginx", "-g", "daemon off;"]

FROM atp-test-debian AS node
RUN apt-get update \
    && apt-get install -y --no-install-recommends nodejs npm \
    && rm -rf /var/lib/apt/lists/*
# the test mounts the CAs that this machine trusts
ENV NODE_EXTRA_CA_CERTS=/run/machine-ca.crt

FROM atp-test-debian AS valkey
RUN apt-get update \
    && apt-get install -y --no-install-recommends valkey-server \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 999 -g 999 /data
