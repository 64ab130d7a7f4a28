dnl Sekisho as a milter: add these lines to sendmail.mc, above any other filter. See docs/sendmail.md.
dnl In sekisho.yaml:
dnl
dnl   gateway:
dnl     milter: unix:/run/sekisho/milter.sock
dnl     relay: 127.0.0.1:25
dnl
dnl F=T makes mail wait while Sekisho is down. Without it, mail would pass unchecked.
dnl R is longer than gateway.deadline_seconds; Sendmail's default is 10 seconds.
INPUT_MAIL_FILTER(`sekisho', `S=unix:/run/sekisho/milter.sock, F=T, T=C:1m;S:2m;R:2m;E:5m')dnl
