# Sekisho's settings. A line such as "#mode: enforce" shows a default or an example:
# remove the "#" to change it. Check the result with: sekisho config check

# Your own mail domains. Their subdomains are internal too.
domains: [example.co.jp]

# The language of reasons, notices and pages. One of: en, ja.
#language: en

# In monitor mode, what would have been held is recorded and delivered. One of: enforce, monitor.
#mode: enforce

# combined weighs content, history and context; cascade is content alone. One of: combined, cascade.
#detector: combined

# Domains and addresses that count as one organization, under a name of your choice. For example:
#organizations:
#  Alpha Group: [alpha.example, alpha-logistics.example, alpha.ceo@gmail.com]

# Domains, beside the built-in ones, at which each address is an organization of its own. For
# example:
#consumer_domains: [mail.provider.example]

# Who gets alerts, and holds with no sender to ask. Default: postmaster at the first of your
# domains. For example:
#administrator: mail-admin@example.co.jp

# A PostgreSQL URL, for several gateways that share one site. By default, SQLite in the home folder.
# For example:
#database: postgresql://sekisho@db.example.co.jp/sekisho

# Listeners, relay, limits.
gateway:
  # Where the SMTP proxy listens. It takes each message's direction from the client's network. With
  # no other mail listener set, 127.0.0.1:10025 is used.
  #proxy: null

  # A further listener whose mail is all from your own users, as on a submission port.
  #outbound_proxy: null

  # A further listener whose mail is all from outside.
  #inbound_proxy: null

  # The milter's socket: unix:PATH, or inet:127.0.0.1:PORT.
  #milter: null

  # The group that may use the milter's unix socket, such as postfix.
  #milter_group: null

  # Where the web pages are served.
  #web: null

  # Where /metrics (Prometheus) and /health are served, to `peers` only.
  #metrics: null

  # The next hop for passing mail, released mail and notices.
  #relay: 127.0.0.1:10026

  # TLS toward the relay. `auto` demands STARTTLS unless the relay is on loopback. One of: auto,
  # starttls, implicit, none.
  #relay_tls: auto

  # Certificates that vouch for the relay, in place of the system's.
  #relay_ca_file: null

  # The login name for SMTP AUTH at the relay.
  #relay_user: null

  # A file that holds the relay's password.
  #relay_password_file: null

  # The name given in SMTP greetings. Default: this host's.
  #hostname: null

  # The mail servers that may connect to the proxy. They can relay to anyone.
  #peers: [127.0.0.0/8, '::1/128']

  # Your own clients' networks. Other mail is inbound, unless its sender logged in.
  #networks: [127.0.0.0/8, '::1/128', 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 'fc00::/7']

  # Exceptions to `networks`: hosts of your own that hand on mail from outside.
  #inbound_networks: []

  # Worker processes for the proxy, and for the milter.
  #workers: 2

  # The time to judge one message. Past it the message is deferred.
  #deadline_seconds: 60

  # A message that we fail on this many times is held unread.
  #attempts: 3

  # A proxy client that is silent this long is dropped.
  #idle_seconds: 300

  # How long a stop or reload waits for mail in flight.
  #stop_seconds: 30

  # A larger message is refused (552).
  #max_message_mb: 100

  # Further recipients of one message are told to come again (452).
  #max_recipients: 5000

  # Proxy connections for each worker. One more is told to come again (421).
  #max_connections: 500

  # Memory in each worker for messages over 1 MB. With none left they are deferred (452).
  #buffer_mb: 256

# The content classifiers.
cascade:
  # For detector: cascade. site sets the thresholds from your recent mail; paper cuts at even odds,
  # which holds much correct mail. One of: site, paper.
  #thresholds: site

  # With site thresholds, the share of real external messages that the cascade may refuse.
  #hold_percent: 1.0

  # Organizations with fewer messages than this share one classifier, omega.
  #min_messages: 10

  # The most messages that one class learns in one training cycle.
  #class_cap: 2000

  # Do not learn past mail that the classifiers take for a mistake, unless approved.
  #exclude_mistakes: true

  # The size at which the classifiers' tables stop growing and forget.
  #max_megabytes: 300

# Keywords, rules, approvers.
policy:
  # Marks of confidential content. Leave out words that disclaimers contain.
  #keywords: [社外秘, 部外秘, 極秘, 関係者外秘, 社内限り, internal use only]

  # `approve` needs an approver or an administrator; `hold` asks the sender. One of: flag, hold,
  # approve, reject.
  #keyword_action: approve

  # Organizations, domains or addresses that may receive content with these marks. For example:
  #keyword_partners: [law-firm.example]

  # What to do with content that cannot be inspected.
  unreadable:
    # A part or a file that is broken. One of: flag, hold, approve, reject.
    #damaged: hold

    # Content past a limit on size, nesting or time. One of: flag, hold, approve, reject.
    #limit: hold

    # Encrypted content, or a 7z or rar file, to an unfamiliar recipient. One of: flag, hold,
    # approve, reject.
    #encrypted: hold

    # The same, to one the sender writes to. One of: flag, hold, approve, reject.
    #encrypted_familiar: flag

    # A scanned document, to an unfamiliar recipient. One of: flag, hold, approve, reject.
    #scan: hold

    # The same, to one the sender writes to. One of: flag, hold, approve, reject.
    #scan_familiar: flag

  # While an encrypted file is held, the sender's mail to that recipient waits with it: all mail for
  # this long, and after that mail that mentions a password.
  #password_minutes: 60

  # Hold when To and Cc show this many outside organizations; 0 turns it off.
  #bcc_organizations: 15

  # When one recipient is held, hold the others too.
  #hold_whole_message: false

  # Also judge inbound mail that an alias forwards out.
  #check_forwarded: false

  # For each external recipient, the first rule that matches applies. For example:
  #rules:
  #- {name: Second thoughts, action: delay, minutes: 5}

  # Groups of senders, by name. For example:
  #groups:
  #  sales:
  #    members: [sato@example.co.jp]
  #    approvers: [ito@example.co.jp]

  # A CSV file with the columns address, group, approver and deputy. For example:
  #staff_file: staff.csv

# Mail about holds.
notices:
  # Tell senders and approvers of holds. Reports are always sent.
  #enabled: true

  # The From address; by default the administrator's. For example:
  #sender: mail-check@example.co.jp

  # Most notices sent to one address in an hour; the rest wait their turn.
  #hourly_limit: 120

# How mail is read.
reading:
  # Addresses that get a Bcc of all mail, to archive it. They are not judged or learned. For
  # example:
  #archive_addresses: [archive@vault.example]

  # The largest message that is read, in MiB.
  #message_mb: 100

  # The most MIME parts and zip members that are read in a message.
  #parts: 1000

  # How deeply zip files and attached messages may be nested.
  #depth: 10

  # How much a message's files may unpack to, in MiB.
  #expanded_mb: 200

  # The CPU time that a message's documents may take.
  #seconds: 10.0

# Document review.
review:
  # How long a document that one reviewer was given is kept from the others.
  #claim_minutes: 120

  # The recall that `review sample` sizes its sample to be able to show.
  #target_recall: 0.8

# The confirmation page and console.
web:
  # The address at which staff reach the pages. Without it, notices carry no link. For example:
  #public_url: https://sekisho.example.co.jp

  # Reverse proxies whose X-Forwarded-For and single sign-on headers are believed. For example:
  #trusted_proxies: [127.0.0.1]

  # The header in which a trusted proxy gives the visitor's mail address. With it, a link opens only
  # for the person it was sent to, and passwords are not used. For example:
  #sign_on_header: X-Forwarded-Email

  # How long a console login lasts.
  #session_hours: 8

# Spam rules; off until enabled.
spam:
  # Add an X-Sekisho-Spam header to inbound mail.
  #mark_inbound: false

  # Hold outbound spam for an administrator.
  #hold_outbound: false

  # The share of wanted mail that may be marked as spam; it needs no new training. Default: 0.008,
  # reached with 250 wanted examples; a single tree follows its leaves. For example:
  #max_wanted_loss: 0.001

  # The share of good outbound mail that may be held as spam.
  #max_false_holds: 0.001

  # Spam to learn from each night. A relative path starts in the home folder. For example:
  #spam_folders: [/var/mail/examples/spam]

  # Wanted mail to learn from each night. For example:
  #ham_folders: [/var/mail/examples/ham]

  # vote is several trees and weighted words; tree is one tree alone. One of: vote, tree.
  #method: vote

  # The most groups into which a tree may sort the six symbols.
  #index_size: 6

  # The most words that one pattern spans.
  #pattern_length: 7

  # The same seed and the same examples give the same rules.
  #seed: 0

# The budget of holds.
detection:
  # The share of correct external messages that may be held, in percent.
  #hold_percent: 1

  # The next share, in percent, which is delivered and recorded.
  #flag_percent: 3

  # Senders that are programs, beside those recognized. They have a budget of their own. For
  # example:
  #robots: [billing@example.co.jp]

# When and from what it learns.
training:
  # The local time, as HH:MM, at which `serve` trains each night.
  #at: 02:30

  # Sent mail that each training reads anew. A relative path starts at the home. For example:
  #archives: [/var/mail-archive/sent]

  # Days that the excerpt of a learned message is kept, counted back from the newest one.
  #keep_days: 1100

  # Processes that import and train; 0 is one for each core.
  #processes: 0

  # The address of a Dask scheduler whose workers import and train. They are sent mail. For example:
  #dask: tls://scheduler.example.co.jp:8786

# How holds wait.
holds:
  # Days until a hold that nobody decided is returned to its sender.
  #expire_days: 10

  # Hours after the hold at which whoever must decide is reminded.
  #remind_hours: [4, 24, 168]

  # Wait before a failed release or notice is tried again. It doubles, up to 20 times this.
  #retry_seconds: 15

  # Wait before a release that a crashed process left unfinished is taken over. Keep it longer than
  # the relay can take to accept a message, or that message may go twice.
  #takeover_seconds: 900

# What is kept.
retention:
  # Days that a held message's content is kept after its last decision.
  #mail_days: 30

  # Days that the subject, envelope and reasons of decided holds and flagged mail are kept, and the
  # traffic counts. At least 7, so that an MTA's retry is still recognized.
  #record_days: 400

  # Days that the audit log is kept.
  #audit_days: 1830

# When a surge is reported.
alerts:
  # Fewest holds within an hour that count as a surge; 0 turns this alert off.
  #holds: 20

  # Fewest deferrals within an hour that count as a surge; 0 turns this alert off.
  #deferrals: 20

  # Holds are a surge only if they are also this share of the hour's mail.
  #hold_share: 0.1

  # Hours before the same alert is sent again.
  #quiet_hours: 6
