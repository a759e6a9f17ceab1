"""A made-up server of near-identical tools, for a chain of hotels, and model-labelled queries.

Every tool takes a `hotel` and a `locale`, and some names hold a word that requests use as a verb.
The ranking was tuned on `TUNED`. `UNTUNED` is for measuring only.
"""

SERVER = "frontdesk"

# Each kind of record, and the fields that creating or updating one takes.
RECORDS = {
    "hotel": "name address stars",
    "locale": "language currency",
    "guest": "name email phone",
    "guest_note": "guest text",
    "reservation": "guest room arrival departure",
    "group_reservation": "company arrival departure rooms",
    "room": "number floor room_type",
    "room_type": "name beds",
    "room_block": "room start end reason",
    "rate_plan": "name room_type price",
    "invoice": "guest reservation due",
    "invoice_line": "invoice text amount",
    "payment": "invoice amount method",
    "show": "title stage start",
    "show_ticket": "show guest seat",
    "wait_list": "name date",
    "housekeeping_task": "room employee due",
    "employee": "name role email",
}
ACTIONS = {
    "list": ("Returns a page of {}s.", "page page_size"),
    "get": ("Returns one {} by its id.", "id"),
    "search": ("Searches {}s by text.", "query"),
    "create": ("Creates a {}.", None),
    "update": ("Updates a {}.", None),
    "delete": ("Deletes a {} for good.", "id"),
    "archive": ("Archives a {}, which hides it from lists.", "id"),
    "export": ("Exports {}s as CSV.", "since"),
}

TUNED = {
    "show me the guests": "list_guests",
    "show me reservation 8841": "get_reservation",
    "show all rate plans": "list_rate_plans",
    "can you show the invoice with id 77": "get_invoice",
    "list the hotels": "list_hotels",
    "details of the hotel in Lyon": "get_hotel",
    "add a new hotel": "create_hotel",
    "remove the French locale": "delete_locale",
    "which shows are on": "list_shows",
    "cancel and delete the magic show": "delete_show",
    "change the phone number of a guest": "update_guest",
    "find a guest named Okafor": "search_guests",
    "make a reservation for two nights": "create_reservation",
    "get rid of that room block": "delete_room_block",
    "download payments as a spreadsheet": "export_payments",
    "edit an invoice line": "update_invoice_line",
    "what room types do we have": "list_room_types",
    "look up employee 12": "get_employee",
    "I want to see the housekeeping tasks": "list_housekeeping_tasks",
    "record a payment of 200 euros": "create_payment",
    "rename room 204 in this hotel": "update_room",
    "list rooms": "list_rooms",
    "archive an old group reservation": "archive_group_reservation",
    "fetch the wait list for Friday": "get_wait_list",
    "show me one payment": "get_payment",
}
UNTUNED = {
    "show me every employee": "list_employees",
    "show me room 310": "get_room",
    "show the group reservations": "list_group_reservations",
    "please show me the details of rate plan 5": "get_rate_plan",
    "what locales are there": "list_locales",
    "update the hotel's address": "update_hotel",
    "search for a hotel near the airport": "search_hotels",
    "set up a German locale": "create_locale",
    "create a show for Saturday night": "create_show",
    "list the show tickets": "list_show_tickets",
    "modify the dates of my reservation": "update_reservation",
    "erase the note about this guest": "delete_guest_note",
    "register a new guest": "create_guest",
    "look for invoices that mention minibar": "search_invoices",
    "export the guests to CSV": "export_guests",
    "give me a list of payments": "list_payments",
    "view housekeeping task 9": "get_housekeeping_task",
    "remove an employee who left": "delete_employee",
    "display all room blocks": "list_room_blocks",
    "raise the price of a rate plan": "update_rate_plan",
    "issue an invoice to the guest": "create_invoice",
    "pull up guest 4410": "get_guest",
    "archive this hotel": "archive_hotel",
    "start a wait list for New Year": "create_wait_list",
    "show me the hotel": "get_hotel",
}


def tools():
    return [_tool(action, record) for record in RECORDS for action in ACTIONS]


def queries(labelled):
    return [{"query": query, "gold": [[SERVER, name]]} for query, name in labelled.items()]


def _tool(action, record):
    summary, parameters = ACTIONS[action]
    properties = {
        "hotel": {"type": "string", "description": "The hotel to work in."},
        "locale": {"type": "string", "description": "The locale of the reply."},
    } | {name: {"type": "string"} for name in (parameters or RECORDS[record]).split()}
    return {
        "server": SERVER,
        "name": f"{action}_{record}{'s' * ('{}s' in summary)}",
        "description": summary.format(record.replace("_", " ")),
        "inputSchema": {"type": "object", "properties": properties},
    }
