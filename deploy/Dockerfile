# From the repository's root: docker build -f deploy/Dockerfile -t qrelay:0.1.0 .
ARG NODE_VERSION=26

FROM node:${NODE_VERSION}-trixie AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json build.js ./
COPY libs libs
COPY services services
RUN npm run build

FROM node:${NODE_VERSION}-trixie AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund
# Native drivers go in a folder above the application's, where Node finds them too.
WORKDIR /opt
RUN mkdir node_modules && echo '{"allowScripts":{"ibm_db":true,"node-rdkafka":true}}' > package.json
# IBM's driver downloads its client library, under IBM's licence and for x86-64.
ARG DB2=false
RUN if [ "$DB2" = true ]; then npm install --no-audit --no-fund ibm_db@4; fi
ARG KAFKA=false
RUN if [ "$KAFKA" = true ]; then JOBS=max npm install --no-audit --no-fund node-rdkafka@3; fi

FROM node:${NODE_VERSION}-trixie-slim
ARG DB2=false
ARG KAFKA=false
RUN apt-get update \
 && apt-get install -y --no-install-recommends tini ca-certificates \
    $([ "$DB2" != true ] || echo libxml2) $([ "$KAFKA" != true ] || echo libsasl2-2 libcurl4t64) \
 && rm -rf /var/lib/apt/lists/*
# At the path where they were built, which their binaries remember.
COPY --from=dependencies /opt/node_modules /opt/node_modules
COPY --from=dependencies /app/node_modules /opt/qrelay/node_modules
COPY --from=build /app/dist /opt/qrelay/dist
COPY package.json LICENSE /opt/qrelay/
RUN chmod +x /opt/qrelay/dist/services/cli/main.js && ln -s /opt/qrelay/dist/services/cli/main.js /usr/local/bin/qrelay
ENV NODE_ENV=production QRELAY_HOST=0.0.0.0 QRELAY_PORT=8080
# Mount qrelay.yaml here. Only /tmp is written to.
WORKDIR /etc/qrelay
USER 1000:1000
EXPOSE 8080
# As process 1, a command that has no handler of its own would ignore SIGTERM.
ENTRYPOINT ["tini", "--", "qrelay"]
CMD ["run"]
