import pytest

from sekisho.mail.addresses import canonical
from sekisho.mail.organizations import CONSUMER_DOMAINS, Organizations
from sekisho.settings import Settings

SETTINGS = Settings(
    domains=["Example.co.jp", "例え.jp"],
    organizations={
        "Alpha": ["alpha.example", "alpha-log.example", "ceo@gmail.com"],
        "Venture": ["jv.example.co.jp"],
    },
    consumer_domains=["provider.example"],
)


@pytest.mark.parametrize(
    ("address", "organization"),
    [
        ("Sato@Mail.EXAMPLE.co.jp.", "internal"),
        ("sato@xn--r8jz45g.jp", "internal"),
        ("sato@例え。ｊｐ", "internal"),
        ("root", "internal"),
        ("a@notexample.co.jp", "notexample.co.jp"),
        ("a@example.co.jp.beta.example", "beta.example"),
        ("a@x.y.beta.co.uk", "beta.co.uk"),
        ("a@eu.alpha-log.example", "Alpha"),
        ("CEO@gmail.com", "Alpha"),
        ("a@jv.example.co.jp", "Venture"),
        ("Kato@Gmail.com", "kato@gmail.com"),
        ("kato@abc.biglobe.ne.jp", "kato@abc.biglobe.ne.jp"),
        ("kato@provider.example", "kato@provider.example"),
        ("a@beta.mail.onmicrosoft.com", "beta.onmicrosoft.com"),
        ("a@[192.0.2.1]", "[192.0.2.1]"),
        ("a@internal", "internal."),
        ("kato%beta.example@example.co.jp", "beta.example"),
        ("beta.example!kato@example.co.jp", "beta.example"),
        ('"kato@beta.example"@example.co.jp', "beta.example"),
        ("100%@example.co.jp", "internal"),
    ],
)
def test_the_organization_of_an_address(address, organization):
    organizations = Organizations.of_site(SETTINGS)
    assert organizations.of(address) == organization
    assert organizations.is_internal(address) == (organization == "internal")
    assert organizations.is_consumer(address) == ("@" in organization)


@pytest.mark.parametrize(
    "address", ['<"Kato"@Bücher.example>', "kato@xn--bcher-kva.example", "KATO@BÜCHER.example"]
)
def test_spellings_of_one_address(address):
    assert canonical(address) == "kato@xn--bcher-kva.example"


def test_consumer_domains_are_spelled_canonically():
    assert all("." in domain and canonical(f"a@{domain}") == f"a@{domain}" for domain in CONSUMER_DOMAINS)
