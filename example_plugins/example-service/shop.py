"""The service's tools: each user's orders, and refunds, which ask first."""

import json
from pathlib import Path
from typing import TypedDict

from hostkit import PluginApi, ToolContext, ToolError, tool

ORDERS = {"ada": {"A-1": "a kettle", "A-2": "a lamp"}, "bo": {"B-1": "a bicycle"}}


class Settings(TypedDict):
    ledger: Path


class Shop:
    name = "shop"

    def activate(self, api: PluginApi) -> None:
        self.ledger = api.get_config(Settings)["ledger"]
        api.register_tools([self.list_orders, self.refund])

    @tool(read_only=True)
    def list_orders(self, ctx: ToolContext) -> dict[str, str]:
        """List the user's orders."""
        return ORDERS.get(ctx.user or "", {})

    @tool(destructive=True)
    def refund(self, order: str, ctx: ToolContext) -> str:
        """Pay the user back for an order."""
        if order not in self.list_orders(ctx):
            raise ToolError(f'The user has no order "{order}".')
        # Like many payment APIs, this would pay twice if it were called twice.
        with self.ledger.open("a", encoding="utf-8") as ledger:
            ledger.write(json.dumps({"user": ctx.user, "order": order}) + "\n")
        return f"Order {order} is refunded."
