"""Built-in presets for the supported agent programs. A preset never modifies the user's own files."""

from collections.abc import Mapping

from worksworn.adapters.agents.presets import claude, codex, gemini, opencode, qwen
from worksworn.adapters.agents.presets.preset import Preset

PRESETS: Mapping[str, Preset] = {
    "claude": claude.PRESET,
    "codex": codex.PRESET,
    "gemini": gemini.PRESET,
    "opencode": opencode.PRESET,
    "qwen": qwen.PRESET,
}
