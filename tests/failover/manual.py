"""The configuration that docs/failover.md prints. The rig runs on that very text."""

from tests.clients.harness import ROOT


def code_block(language: str) -> str:
    page = (ROOT / "docs/failover.md").read_text()
    return page.split(f"```{language}\n")[1].split("```")[0]
