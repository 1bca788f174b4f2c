"""Knowledge from an address: crawling a site, and keeping its pages as documents."""

CRAWL = "site"
