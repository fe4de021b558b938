# docker build -t atp-nginx .
# docker build -t atp-pool --target pool .

ARG NGINX_IMAGE=nginx:stable-trixie
ARG NODE_IMAGE=node:22-trixie-slim


FROM $NODE_IMAGE AS pool

RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates tini \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/share/atp-pool
COPY pool/package.json pool/package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts && npm cache clean --force
COPY pool/src src
COPY pool/converter converter
COPY pool/packages /packages

USER 1000:1000
EXPOSE 8700

# A sandbox that is killed leaves processes that only an init reaps.
ENTRYPOINT ["tini", "--", "node", "src/main.js", "--host", "0.0.0.0"]
CMD ["--key-file", "/run/secrets/pool.key", "/packages"]


FROM $NGINX_IMAGE AS module

RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev make libpcre2-dev \
        libcurl4-openssl-dev libhiredis-dev libssl-dev libunistring-dev libyajl-dev zlib1g-dev

# nginx loads only a module that was built for its own version.
ARG NGINX_SOURCE=https://nginx.org/download/nginx-$NGINX_VERSION.tar.gz

WORKDIR /usr/src/nginx
RUN curl --fail --silent --show-error --location --output source.tar.gz "$NGINX_SOURCE" \
    && tar --extract --strip-components=1 --file source.tar.gz

COPY config config.make /usr/src/atp/
COPY scripts/embed-lua.awk /usr/src/atp/scripts/
COPY ngx_atp_module /usr/src/atp/ngx_atp_module

RUN ./configure --with-compat --with-http_ssl_module --add-dynamic-module=/usr/src/atp \
        --with-cc-opt='-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2' \
        --with-ld-opt='-Wl,-z,relro -Wl,-z,now' \
    && make -j"$(nproc)" modules \
    && strip --strip-debug objs/ngx_http_atp_module.so


FROM $NGINX_IMAGE

RUN apt-get update \
    && apt-get install -y --no-install-recommends libcurl4t64 libhiredis1.1.0 libunistring5 \
        libyajl2 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 750 -o 101 -g 101 /var/log/atp \
    && sed -i '1i load_module modules/ngx_http_atp_module.so;' /etc/nginx/nginx.conf

COPY --from=module /usr/src/nginx/objs/ngx_http_atp_module.so /usr/lib/nginx/modules/
COPY ngx_atp_module/console /usr/share/libnginx-mod-http-atp/console
COPY examples/console.conf /etc/nginx/snippets/atp-console.conf
