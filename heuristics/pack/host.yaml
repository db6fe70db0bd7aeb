# Events on a host that are harmless in themselves.

- id: clean_file_scan
  description: VirusTotal knows the file and no engine flags it.
  kind: benign
  when: data.virustotal.found == "1" && data.virustotal.positives == "0"
  fields: [data.virustotal.found, data.virustotal.positives]
  only: {tags: [virustotal]}
  tests:
    - {name: clean, triggers: true, alert: {rule: &scan {level: 3, groups: [virustotal]}, data.virustotal: {found: "1", positives: "0"}}}
    - {name: unknown file, triggers: false, alert: {rule: *scan, data.virustotal: {found: "0", positives: "0"}}}
    - {name: flagged, triggers: false, alert: {rule: *scan, data.virustotal: {found: "1", positives: "12"}}}

- id: antivirus_test_file
  description: The file is the harmless EICAR antivirus test file.
  kind: benign
  when: >-
    file.hash.sha256 in ["275a021bbfb6489e54d471899f7db9d1663fc695ec2fe2a2c4538aabf651fd0f"] ||
    !has(file.hash.sha256) && file.hash.md5 in ["44d88612fea8a8f36de82e1278abb02f"]
  tests:
    - {name: EICAR, triggers: true, alert: {file.hash.md5: 44d88612fea8a8f36de82e1278abb02f}}
    - {name: only named like it, triggers: false, alert: {file: {name: eicar.com, hash.md5: 0cc175b9c0f1b6a831c399e269772661}}}

- id: session_end
  description: A user only logged off.
  kind: benign
  when: '!has(alert.tactics) && (event.code in ["4634", "4647"] || alert.rule.id == "5502" && has(rule.level))'
  tests:
    - {name: Windows, triggers: true, alert: {rule: {id: "60137", level: 3}, data.win.system.eventID: "4634"}}
    - {name: PAM, triggers: true, alert: {rule: {id: "5502", level: 3}}}
    - {name: part of an attack, triggers: false, alert: {event.code: "4634", threat.tactic.id: TA0008}}

- id: routine_windows_notice
  description: Windows reported its own housekeeping.
  kind: benign
  # Licensing, search indexing, an idle shadow copy service, and a session notice.
  only: {ids: ["60642", "60668", "60702", "60775"]}
  when: data.win.system.channel == "Application"
  fields: [data.win.system.channel]
  tests:
    - {name: licensing, triggers: true, alert: {rule: {id: "60642", level: 3}, data.win.system.channel: Application}}
    - {name: an installation, triggers: false, alert: {rule: {id: "60612", level: 3}, data.win.system.channel: Application}}
