#!/bin/sh
# Ends a process tree when the host closes this script's input, or dies.
#
# $1 is the grace period in seconds. The script prints an empty line once its traps are set. The
# host then sends the process's id, and an empty line once that id is free again. If that
# line is `release` instead, the rest of the tree lives on.
#
# `strays` names the descendants that have left the group, as `timeout` and `setsid` do. Each
# name holds a start time, so that an id which is reused during the grace is left alone.
trap '' HUP INT QUIT TERM PIPE ALRM USR1 USR2 TSTP TTIN TTOU
echo; exec >/dev/null
strays() {
  ps -A -o pid= -o ppid= -o pgid= -o lstart= | awk -v group=$$ -v first="$1" -v known=" $2 " '
    { parent[$1] = $2; name[$1] = $1 ":" $5 $6 $7 $8 }
    $3 == group { inside[$1] }
    $3 == group || $1 == first || $3 == first || index(known, " " name[$1] " ") { ours[$1] }
    END {
      do {
        more = 0
        for (p in parent) if (!(p in ours) && (parent[p] in ours)) { ours[p]; more = 1 }
      } while (more)
      for (p in ours) if (!(p in inside)) printf "%s ", name[p]
    }'
}
read -r first
read -r last && first=
[ "$last" != release ] || exit 0
found=$(strays "$first" "")
for stray in $found; do kill -s TERM "${stray%%:*}"; done
kill -s TERM 0
sleep "$1"
[ -z "$found" ] || for stray in $(strays "" "$found"); do kill -s KILL "${stray%%:*}"; done
kill -s KILL 0
