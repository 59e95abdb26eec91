#!/bin/sh
# An MCP server on stdio. $1 is its name, and $2 a way to misbehave. It logs to $MARKS/<name>.
echo "start $$" >>"$MARKS/$1"
case $2 in
  hang) exec sleep 600 ;;
  crash) echo "out of cheese" >&2; exit 3 ;;
  rubbish) echo "Welcome!"; echo "{]"; exec sleep 600 ;;
  wrapper) (sleep 600 & echo "child $!" >>"$MARKS/$1"; wait) & ;;
esac
member() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":$2.*/\1/p"; }
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
result() { answer '{"content":[{"type":"text","text":"'"$1"'"}],"isError":'"$2"'}'; }
tool() { printf '{"name":"%s","description":"%s","inputSchema":{"type":"object"}}' "$1" "$2"; }

while IFS= read -r line; do
  id=$(member id '\([0-9][0-9]*\)')
  [ -n "$id" ] || continue
  case $(member method '"\([^"]*\)"') in
    initialize) answer '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"test","version":"1"}}' ;;
    tools/list) answer '{"tools":['"$(tool search 'Finds tide tables.'),$(tool fail 'Goes wrong.'),$(tool wait 'Never ends.')"']}' ;;
    tools/call)
      name=$(member name '"\([^"]*\)"')
      echo "call $name" >>"$MARKS/$1"
      case $name in
        search) result "$1 found $(member text '"\([^"]*\)"')$SUFFIX" false ;;
        fail) result "it went wrong" true ;;
      esac ;;
    *) answer '{}' ;;
  esac
done
