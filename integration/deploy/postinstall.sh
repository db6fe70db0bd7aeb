#!/bin/sh
# The service is not enabled here: it needs a config first.
set -e
getent passwd winnow >/dev/null || adduser --quiet --system --group --no-create-home --home /var/lib/winnow winnow
# Files that root makes in it then belong to the group, so the service can read them.
chown root:winnow /etc/winnow
chmod 2750 /etc/winnow
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart winnow
fi
