# A whole fleet on one machine. From the repository's root:
#
#   gainsay credentials deploy/creds --host nats1,nats2,nats3,127.0.0.1
#   docker build -f deploy/Dockerfile -t gainsay .
#   CREDS_OWNER=$(id -u):$(id -g) docker compose -f deploy/compose.yaml up -d
#   gainsay fleet --nats tls://127.0.0.1:4222 --creds deploy/creds/analyst.creds
#
# The image holds no inference engine, so this launcher runs only the simulator. For real
# work, copy the gainsay binary into your engine's image. The code tasks need user
# namespaces in the scorer's container, which some container profiles forbid.
name: gainsay

x-common: &common
  image: gainsay
  pull_policy: never
  # The private files have mode 0600, so the containers run as their owner.
  user: ${CREDS_OWNER:?set it to the UID:GID that owns deploy/creds}
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-nats: &nats
  <<: *common
  entrypoint: [nats-server, -c, nats.conf]
  working_dir: /etc/nats
  configs: [{source: nats, target: /etc/nats/nats.conf}]

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_ROUTES: "[nats://nats1:6222,nats://nats2:6222,nats://nats3:6222]"
  NATS_STORE: /data

x-client: &client
  <<: *common
  environment:
    GAINSAY_NATS: tls://nats1:4222,tls://nats2:4222,tls://nats3:4222
    GAINSAY_CREDS: /run/secrets/creds

services:
  nats1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats1}
    volumes: ["nats1:/data", "./creds/server:/etc/nats/server:ro"]
    ports: ["127.0.0.1:4222:4222"]
  nats2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats2}
    volumes: ["nats2:/data", "./creds/server:/etc/nats/server:ro"]
    ports: ["127.0.0.1:4223:4222"]
  nats3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats3}
    volumes: ["nats3:/data", "./creds/server:/etc/nats/server:ro"]
    ports: ["127.0.0.1:4224:4222"]

  create-log:
    <<: *client
    command: [create-log]
    restart: on-failure
    secrets: [{source: operator, target: creds}]
  gate:
    <<: *client
    command: [serve, gate, --listen, "0.0.0.0:9464"]
    secrets: [{source: gate, target: creds}]
  scorer:
    <<: *client
    command: [serve, scorer, --listen, "0.0.0.0:9464"]
    secrets: [{source: scorer, target: creds}]
  report:
    <<: *client
    command: [serve, report, --listen, "0.0.0.0:9464"]
    secrets: [{source: report, target: creds}]
  launcher:
    <<: *client
    command: [serve, launcher, --listen, "0.0.0.0:9464", --allow, gainsay, --slots, "1", --grace, 10m]
    secrets: [{source: launcher, target: creds}]
    stop_grace_period: 11m

configs:
  nats: {file: nats/nats.conf}

secrets:
  operator: {file: creds/operator.creds}
  gate: {file: creds/gate.creds}
  scorer: {file: creds/scorer.creds}
  report: {file: creds/report.creds}
  launcher: {file: creds/launcher.creds}

volumes:
  nats1:
  nats2:
  nats3:
