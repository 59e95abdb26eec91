"""A hook. It reads the event from stdin, and answers with context for the model."""

import json
import sys

event = json.load(sys.stdin.buffer)
context = f"The plugin {{name}} is active in {event.get('cwd', 'this folder')}."
output = {"hookEventName": "SessionStart", "additionalContext": context}
json.dump({"hookSpecificOutput": output}, sys.stdout)
