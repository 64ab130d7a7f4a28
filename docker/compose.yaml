# An outbound mail relay: Postfix with Sekisho as its content filter. See docs/gateway.md.
name: sekisho

services:
  sekisho:
    build: {context: .., dockerfile: docker/Dockerfile, target: sekisho}
    command: [serve, --config, /etc/sekisho.yaml]
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes:
      - home:/var/lib/sekisho
      - ./sekisho.yaml:/etc/sekisho.yaml:ro
    ports: ["127.0.0.1:8025:8025"]
    networks:
      mail: {ipv4_address: 172.29.25.2}
    stop_grace_period: 1m
    restart: unless-stopped

  postfix:
    build: {context: .., dockerfile: docker/Dockerfile, target: postfix}
    environment:
      MAIL_HOSTNAME: relay.example.co.jp
      # Who may send. Connections through a port published on loopback come from the network's gateway.
      MAIL_NETWORKS: 172.29.25.1
      # Where checked mail goes next. Empty means straight to each recipient's mail server.
      MAIL_RELAYHOST: ""
    volumes:
      - queue:/var/spool/postfix
    ports: ["127.0.0.1:2525:25"]
    networks:
      mail: {ipv4_address: 172.29.25.3}
    restart: unless-stopped

networks:
  mail:
    ipam:
      config: [{subnet: 172.29.25.0/28}]

volumes:
  home:
  queue:
