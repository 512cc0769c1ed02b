"""The examples in the manual, for tests to run."""

import re

from tests.support.site import ROOT


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
