"""What the browser tests share. Screenshots go to $SPIKEVOX_PICTURES, if set."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import expect

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
WIDTHS = {"desktop": 1100, "phone": 380}

expect.set_options(timeout=60_000)


def look(page, name):
    """At each width, nothing may stick out of the window."""
    for device, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, (name, device)
        if folder := os.environ.get("SPIKEVOX_PICTURES"):
            page.screenshot(path=Path(folder) / f"{name}-{device}.png", full_page=True)


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.press("Enter")


def record(page, label, seconds):
    press(page, label)
    expect(page.get_by_role("button", name=f"Stop ({seconds} s)")).to_be_visible()
    press(page, "Stop")
