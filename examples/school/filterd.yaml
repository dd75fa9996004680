# filterd for a school's web proxy. docs/guide/school.md explains it.

policies:
  staff: {block: [explicit], unjudged: allow}

proxy:
  listen: 127.0.0.1:1344
  token: "${PROXY_TOKEN}"     # also the path of the ICAP URL in squid.conf
  policy: strict              # for everyone whom `clients` does not name
  clients:                    # the first that fits counts
    - {policy: staff, groups: [staff]}
    - {policy: default, subnets: [10.20.0.0/16]}
  bypass_hosts: []            # never examined, with their subdomains
