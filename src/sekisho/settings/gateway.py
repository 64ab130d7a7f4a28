"""Where the gateway listens, where it relays, and its limits."""

from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sekisho.settings.section import Domain, Section

DEFAULT_PROXY = "127.0.0.1:10025"
LOOPBACK = ("127.0.0.0/8", "::1/128")
PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        host, _, port = text.strip().rpartition(":")
        host = host.removeprefix("[").removesuffix("]")
        if not host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise ValueError(f"{text!r} is not HOST:PORT, such as {DEFAULT_PROXY}")
        return cls(host, int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def milter_socket(text: str) -> Path | Endpoint:
    """Understands Sendmail's spelling (inet:PORT@HOST), Postfix's (inet:HOST:PORT) and a bare path."""
    kind, colon, rest = text.partition(":")
    if colon and kind in ("unix", "local") and rest:
        return Path(rest)
    if "/" in text or (text and not colon):
        return Path(text)
    address = rest if kind in ("inet", "inet6") else text
    if ":" not in address or "@" in address:
        port, _, host = address.partition("@")
        address = f"{host or '127.0.0.1'}:{port}"
    endpoint = Endpoint.parse(address)
    if not endpoint.is_loopback:
        # libmilter does not say who connected, so `peers` could not be enforced.
        raise ValueError(f"{text!r} is not on loopback; use unix:PATH or inet:127.0.0.1:PORT")
    return endpoint


def _checked_endpoint(text: str) -> str:
    return str(Endpoint.parse(text))


def _checked_milter(text: str) -> str:
    milter_socket(text)
    return text


def _checked_network(text: object) -> str:
    return str(ip_network(str(text), strict=False))


def _absolute(path: Path) -> Path:
    if not path.is_absolute():
        raise ValueError(f"write {str(path)!r} as a whole path, starting with /")
    return path


WholePath = Annotated[Path, AfterValidator(_absolute)]
HostPort = Annotated[str, AfterValidator(_checked_endpoint)]
Network = Annotated[str, BeforeValidator(_checked_network)]


class GatewaySettings(Section):
    proxy: HostPort | None = Field(
        None,
        description="Where the SMTP proxy listens. It takes each message's direction from the client's "
        f"network. With no other mail listener set, {DEFAULT_PROXY} is used.",
    )
    outbound_proxy: HostPort | None = Field(
        None, description="A further listener whose mail is all from your own users, as on a submission port."
    )
    inbound_proxy: HostPort | None = Field(
        None, description="A further listener whose mail is all from outside."
    )
    milter: Annotated[str, AfterValidator(_checked_milter)] | None = Field(
        None, description="The milter's socket: unix:PATH, or inet:127.0.0.1:PORT."
    )
    milter_group: str | None = Field(
        None, description="The group that may use the milter's unix socket, such as postfix."
    )
    web: HostPort | None = Field(None, description="Where the web pages are served.")
    metrics: HostPort | None = Field(
        None, description="Where /metrics (Prometheus) and /health are served, to `peers` only."
    )
    relay: HostPort = Field(
        "127.0.0.1:10026", description="The next hop for passing mail, released mail and notices."
    )
    relay_tls: Literal["auto", "starttls", "implicit", "none"] = Field(
        "auto", description="TLS toward the relay. `auto` demands STARTTLS unless the relay is on loopback."
    )
    relay_ca_file: WholePath | None = Field(
        None, description="Certificates that vouch for the relay, in place of the system's."
    )
    relay_user: str | None = Field(None, description="The login name for SMTP AUTH at the relay.")
    relay_password_file: WholePath | None = Field(None, description="A file that holds the relay's password.")
    hostname: Domain | None = Field(
        None, description="The name given in SMTP greetings. Default: this host's."
    )
    peers: tuple[Network, ...] = Field(
        LOOPBACK, description="The mail servers that may connect to the proxy. They can relay to anyone."
    )
    networks: tuple[Network, ...] = Field(
        (*LOOPBACK, *PRIVATE),
        description="Your own clients' networks. Other mail is inbound, unless its sender logged in.",
    )
    inbound_networks: tuple[Network, ...] = Field(
        (), description="Exceptions to `networks`: hosts of your own that hand on mail from outside."
    )
    workers: int = Field(2, ge=1, le=64, description="Worker processes for the proxy, and for the milter.")
    deadline_seconds: float = Field(
        60, gt=0, description="The time to judge one message. Past it the message is deferred."
    )
    attempts: int = Field(3, ge=1, description="A message that we fail on this many times is held unread.")
    idle_seconds: float = Field(300, gt=0, description="A proxy client that is silent this long is dropped.")
    stop_seconds: float = Field(30, ge=0, description="How long a stop or reload waits for mail in flight.")
    max_message_mb: float = Field(100, gt=0, description="A larger message is refused (552).")
    max_recipients: int = Field(
        5000, ge=100, description="Further recipients of one message are told to come again (452)."
    )
    max_connections: int = Field(
        500, ge=1, description="Proxy connections for each worker. One more is told to come again (421)."
    )
    buffer_mb: float = Field(
        256,
        gt=0,
        description="Memory in each worker for messages over 1 MB. With none left they are deferred (452).",
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.buffer_mb < self.max_message_mb:
            raise ValueError("buffer_mb must be at least max_message_mb")
        if (self.relay_user is None) != (self.relay_password_file is None):
            raise ValueError("set both relay_user and relay_password_file, or neither")
        if self.relay_user and self.relay_tls == "none":
            raise ValueError("relay_user needs TLS, so relay_tls cannot be `none`")
        proxies = {self.proxy, self.outbound_proxy, self.inbound_proxy} - {None}
        if self.relay in (proxies if proxies or self.milter else {DEFAULT_PROXY}):
            raise ValueError(
                f"the relay, {self.relay}, is the proxy itself; name the mail server's return port"
            )
        return self
