# The lists and rules that stay in force with any set of heuristics.
lists:
  internal:
    type: address
    entries: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 127.0.0.0/8, 169.254.0.0/16, "fc00::/7", "fe80::/10", "::1"]
  popular_domains: {type: domain}
  scanners: {type: address}
  retired_hosts: {type: entity}
  inventory: {type: entity}
  under_investigation: {type: entity}
  critical_assets: {type: entity}
---
- id: expected_first_access
  description: The user's peers make this first access expected.
  kind: benign
  when: winnow.peer.outcome == "expected" && winnow.peer.first_access && winnow.peer.discountable
  tests:
    - {name: a first logon, triggers: true, alert: {winnow.peer: {outcome: expected, first_access: true, discountable: true}}}
    - {name: a malware alert, triggers: false, alert: {winnow.peer: {outcome: expected, first_access: false, discountable: true}}}
    - {name: an administrator, triggers: false, alert: {winnow.peer: {outcome: expected, first_access: true, discountable: false}}}

- id: unexpected_first_access
  description: None of the user's peers has made this access.
  factor: 2
  when: winnow.peer.outcome == "unexpected" && winnow.peer.first_access
  tests:
    - {name: a first logon, triggers: true, alert: {winnow.peer: {outcome: unexpected, first_access: true}}}
    - {name: another rule, triggers: false, alert: {winnow.peer: {outcome: unexpected, first_access: false}}}

- id: anomalous_device_name
  description: The device's name fits none of the fleet's conventions.
  factor: 2
  when: winnow.device.anomalous
  tests:
    - {name: flagged, triggers: true, alert: {winnow.device.anomalous: true}}
    - {name: no model, triggers: false, alert: {}}

- id: likely_dismissed
  description: Analysts dismiss alerts like this one.
  kind: benign
  when: winnow.feedback.likely_dismissed
  tests:
    - {name: over the threshold, triggers: true, alert: {winnow.feedback.likely_dismissed: true}}
    - {name: no model, triggers: false, alert: {}}
