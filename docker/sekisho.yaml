# The settings for compose.yaml. Put in your own domains, and enforce once the monitored mail looks right.
domains: [example.co.jp]
mode: monitor

gateway:
  proxy: 0.0.0.0:10025
  web: 0.0.0.0:8025
  metrics: 127.0.0.1:9125
  peers: [127.0.0.1, 172.29.25.3]
  relay: 172.29.25.3:10026
  relay_tls: none  # the two containers share one private network
