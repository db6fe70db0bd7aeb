name: winnow
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The winnow maintainers
description: Ranks security alerts in Elasticsearch, OpenSearch and Wazuh without throwing any away.
depends: [adduser]
recommends: [ca-certificates]
contents:
  - {src: "${BINARY}", dst: /usr/bin/winnow, expand: true}
  - {src: integration/deploy/winnow.service, dst: /lib/systemd/system/winnow.service}
  - {src: docs, dst: /usr/share/doc/winnow, type: tree}
  - {dst: /etc/winnow, type: dir}
scripts:
  postinstall: integration/deploy/postinstall.sh
