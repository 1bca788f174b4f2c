"""Each cause of a problem, in words for an owner who is no programmer."""

from django.utils.translation import gettext_lazy as _

from apps.core import standby

EXPLANATIONS = {
    "model_unset": _("No model is set up. Whoever runs this service has to set OPENAI_API_KEY and restart it."),
    "model_key": _("The model provider refused the key. Whoever runs this service has to check OPENAI_API_KEY."),
    "model_quota": _("The model provider's balance or quota is used up. Whoever runs this service has to top it up."),
    "model_region": _(
        "The model provider refuses calls from this service's country or network. "
        "Whoever runs this service has to set HTTPS_PROXY, or choose another provider."
    ),
    "model_missing": _(
        "The provider does not know this model, or has retired it. Check the model in the bot's settings, "
        "or the service's REPLY_MODEL and OPENAI_BASE_URL."
    ),
    "model_replaced": _(
        "The provider does not know this bot's model, or has retired it, so the default model answered. "
        "Change or clear the model in the bot's settings."
    ),
    "model_not_allowed": _(
        "This bot's model is not in your plan, so the default model answered. Change it in the bot's settings."
    ),
    "own_model_key": _("Your provider no longer accepts your key. Save a new one under Workspace → Models."),
    "own_model_quota": _("The balance or quota of your own key is used up. Top it up at your provider."),
    "own_model_region": _(
        "Your provider refuses calls from this service's country or network, so a new key will not help. "
        "Choose another provider under Workspace → Models, or ask whoever runs this service."
    ),
    "own_model_missing": _("Your provider does not know the model that is chosen under Workspace → Models."),
    "own_model_moved": _(
        "Your provider's address was changed, so your key is not sent there. If you trust the new one, save the key "
        "again under Workspace → Models."
    ),
    "own_model_redirect": _(
        "Your provider sent the request on to another address, which is not followed. "
        "Whoever runs this service has to correct the provider's address."
    ),
    "model_redirect": _(
        "The provider sent the request on to another address, which is not followed. "
        "Whoever runs this service has to correct the provider's address."
    ),
    "model_too_large": _("The provider's answer was far too large, so it was dropped."),
    "model_unreadable": _(
        "The provider's answer could not be read. If this goes on, whoever runs this service has to check "
        "the provider's address."
    ),
    "proxy": _("This service's proxy did not let a call through. Whoever runs this service has to check it."),
    "open_files": _(
        "This service had too many connections open to make another. "
        "Whoever runs it has to raise its limit on open files."
    ),
    "limit_share": _(
        "A person has used up their share of the allowance for the day. You can raise it in the bot's settings."
    ),
    "web_visitor_cap": _("A visitor has sent as many messages as one may in a day. You can raise that under Web chat."),
    "web_address_cap": _(
        "As many messages have come from one network address as may in a day. You can raise that under Web chat."
    ),
    "web_bot_cap": _(
        "The web chat has taken as many messages as it may in a day, and turns visitors away until midnight. "
        "You can raise that under Web chat."
    ),
    "web_allowance_cap": _(
        "The web chat turns visitors away, to save the rest of this month's allowance. "
        "You can change that under Web chat."
    ),
    "limit_tokens": _("This month's tokens are used up."),
    "limit_crowded": _("This month's tokens are nearly used up, so calls wait for each other."),
    "limit_suspended": _("Whoever runs this service has suspended the workspace."),
    "limit_rate": _("A chat sent more messages in a minute than this service answers."),
    "model_outage": _("The model provider was down or overloaded."),
    "model_overflow": _("The text did not fit the model's window. A shorter prompt or a larger model would help."),
    "model_refusal": _("The model refused to answer."),
    "model_filtered": _("The provider's filter blocked something in a chat's history or memory, so it was left out."),
    "model_empty": _("The model's answer was empty."),
    "model_bad_answer": _("The model's answer could not be used, so nothing was changed."),
    "model_rejected": _("The model provider rejected the request."),
    "model_blind": _("The model cannot see photos. Choose one that can in the bot's settings."),
    "model_no_tools": _(
        "Tools are off for this bot: its model does not support them, so it answers without. "
        "Choose another model in the bot's settings."
    ),
    "tools_refused": _("The model provider rejected a request with tools, so the bot answered without them."),
    "tools_as_text": _(
        "The model kept writing tool calls as text that could not be run. If this goes on, choose another model."
    ),
    "tools_endless": _("The model kept calling tools, so it was made to answer with what it had."),
    "no_web_search": _(
        "The search provider refused the request. Whoever runs this service has to check the WEB_SEARCH settings."
    ),
    "limit_searches": _("The bot has made all the web searches that it may make in a day."),
    "no_transcription": _(
        "The provider does not transcribe speech. Whoever runs this service has to check TRANSCRIPTION_MODEL."
    ),
    "no_embeddings": _(
        "The provider gives no embeddings, so search goes by words alone. "
        "Whoever runs this service has to check EMBEDDING_MODEL."
    ),
    "file_kind": _("Only PDF, DOCX, XLSX, CSV, HTML, Markdown and TXT files can be read. Save it as one of these."),
    "file_too_large": _("The file is over the limit of 20 MB."),
    "file_too_long": _("The document is over the limit of 2,000 pages, or of 20 MB of text."),
    "file_scanned": _("The file holds only images of its pages. Run it through text recognition (OCR) first."),
    "file_encrypted": _("The file is protected by a password. Save a copy without one."),
    "file_old_word": _("This is Word's old DOC format. Save it as DOCX."),
    "file_broken": _("The file is damaged or cut short. Save it again."),
    "file_binary": _("The file is not text, whatever its name says, or its encoding is damaged. Save it as UTF-8."),
    "file_empty": _("The file holds no text."),
    "file_too_complex": _("Reading the file takes too much time or memory. Split it, or save it as text."),
    "file_too_deep": _("The file's JSON or HTML is nested more than 100 levels deep, which no export is."),
    "file_bomb": _("The file unpacks to over 250 times its size. If it is a real export, upload it unpacked."),
    "sheet_kind": _("This kind of spreadsheet cannot be read. Save it as XLSX or CSV."),
    "sheet_too_large": _(
        "The spreadsheet is over the limit of 100,000 rows, 500 columns or 600,000 cells. "
        "Split it, or delete its empty rows and columns."
    ),
    "sheet_hidden": _("Everything in the spreadsheet is hidden, and hidden cells are not read."),
    "import_long_value": _("A single value or line in the file is over the limit of 16 MB."),
    "file_busy": _("Too many files were being read just then. Send it again."),
    "file_gone": _("The file is no longer in storage. Upload it again."),
    "file_no_room": _("There is no room for more documents here. Some have to be deleted first."),
    "export_not_json": _("The file is empty, cut short or not valid JSON."),
    "export_html": _("This page holds no chat. Upload an export's messages.html, or a zip of its whole folder."),
    "export_unknown": _(
        "The file holds neither a chat from Telegram Desktop, nor rows with session_id and message (or role and "
        "content), nor rows with content and embedding."
    ),
    "export_bad_message": _("The export holds a message that cannot be read."),
    "import_kind": _("Only JSON, HTML, CSV and zip files can be imported, and this is none of them."),
    "import_too_many": _("The file holds more than 200,000 chats or sessions. Split it."),
    "archive_kind": _("Only an ordinary zip can be unpacked. Pack the files again as one."),
    "archive_empty": _("The zip holds no result.json, no messages.html and no table."),
    "archive_mixed": _("The zip holds files of different kinds. Upload exports and tables separately."),
    "archive_too_large": _("Unpacked, the zip's messages are over the limit of 2 GB."),
    "table_workbook": _("This is a spreadsheet's or an editor's own format. Save the table as CSV."),
    "archive_tables": _("The zip holds tables with different columns. Upload them one at a time."),
    "table_unknown": _("The file holds no table: it has no rows with two or more columns."),
    "table_columns": _("The table's columns are not those of a known layout. Say which column is which."),
    "table_unmapped": _("Nobody said which column is which, so the file was deleted. Upload it again."),
    "table_open_quote": _("The file is cut short, or a quotation mark that opens a cell does not close it."),
    "table_bad_row": _("A row cannot be read: it is cut short, has more cells than the header, or holds broken JSON."),
    "table_no_session": _("A row does not say which chat it belongs to."),
    "table_role": _("A row's speaker is missing or not known. Say whether it is the person or the bot."),
    "table_two_people": _(
        "Two people would end up in one chat. Choose a column for the chat that tells them apart, or say that they "
        "are one person or a group."
    ),
    "table_order": _("The column for the order holds no whole numbers. Choose another, or none."),
    "table_rounded_id": _(
        "A spreadsheet has rounded an id, and its digits are lost. Upload the file as the database saved it."
    ),
    "table_dates": _("A date cannot be read, or its day cannot be told from its month. Write dates as 2025-01-31."),
    "table_empty": _("The table has no rows with text."),
    "table_too_long": _("The table is over the limit of 40,000 rows, or of 25 MB of text."),
    "table_no_room": _("The bot would have more than 2,000 rules. Import the rows as passages."),
    "table_long_rule": _("A row is longer than the 4,000 characters of a rule. Import the rows as passages."),
    "sync_off": _("Account sync is off. Whoever runs this service has to set TELEGRAM_API_ID and TELEGRAM_API_HASH."),
    "sync_app": _("Telegram refuses this service. Whoever runs it has to check TELEGRAM_API_ID and TELEGRAM_API_HASH."),
    "sync_dead": _("Telegram has ended the session of the synced account. Sign in again under Cards → Sync."),
    "sync_unreachable": _(
        "Telegram could not be reached. If it is blocked here, whoever runs this service has to set TELEGRAM_PROXIES."
    ),
    "sync_flood": _("Telegram has asked for a long pause. Sync goes on when it is over."),
    "sync_chats": _("Some chosen chats can no longer be read:"),
    "sync_refused": _("Telegram refused a request."),
    "sync_phone": _("Telegram knows no account with this number. Write it with its country code."),
    "sync_banned": _("Telegram has banned this number."),
    "sync_no_code": _("Telegram sent no code. Sign in with its own app first, and do what it asks there."),
    "sync_code": _("This is not the code that Telegram sent."),
    "sync_code_expired": _("The code has expired. Ask for a new one."),
    "sync_password": _("This is not the account's two-step password."),
    "sync_too_often": _("There have been too many tries. Try again later."),
    "cards_paused": _("The bot is paused, because the workspace has more bots than its plan allows."),
    "cards_held_back": _("The last fifth of the month's tokens is kept for replies, so cards wait."),
    "memory_full": _("A chat's memory is full, and the model could not shorten it."),
    "no_room": _("The chat's memory is full, so a value was left out. Shorten its memory, and fill again."),
    "plus_required": _("Memory needs the Plus plan."),
    "prompt_changed": _("The memory prompt was changed in the meantime."),
    "internal": _("Remembot failed on a message. Whoever runs this service will find the details in its log."),
    "telegram_token": _("Telegram no longer accepts this bot's token. Get a new one from @BotFather and connect it."),
    "telegram_webhook": _("Telegram refused this service's address. Whoever runs it has to check PUBLIC_URL."),
    "telegram_elsewhere": _("Messages go to another service. Reconnect the bot to bring them back."),
    "telegram_conflict": _(
        "Another program is reading this bot's messages. Stop it, or revoke its token in @BotFather."
    ),
    "access_to_review": _(
        "An editor has left or become a viewer. On the Access page, check the people whom they let in."
    ),
    "links_replaced": _(
        "An editor has left or become a viewer, so the invite links have new addresses and the old ones no longer "
        "work. Copy the new ones from the Access page."
    ),
    "admin_unreachable": _(
        "An admin could not be told in Telegram. They may have blocked the bot: ask them to open it and press Start."
    ),
    "mail_refused": _("An email to an owner was refused. What it was about is in the inbox."),
    "nobody_to_tell": _(
        "The digest was not sent, because nobody can be reached. Link a Telegram account under Access."
    ),
    "alert_field_removed": _(
        "An alert tests a field that is no longer in the memory prompt, so it cannot fire. Change or delete it."
    ),
    "audience_field_removed": _(
        "A schedule's audience tests a field that is no longer in the memory prompt, so nobody gets it. "
        "Change or delete the schedule."
    ),
    "address_invalid": _("This is not a web address. Write it in full, beginning with https://."),
    "address_password": _("An address may not hold a name and password. Send them in a header."),
    "address_private": _(
        "This address leads into a private network, which bots may not reach. "
        "Whoever runs this service can allow it with OUTBOUND_ALLOWED_NETWORKS."
    ),
    "address_plain": _("The address must begin with https://, so that nobody can read what is sent."),
    "address_unknown": _("No server has this name. Check the address for a typo."),
    "server_unreachable": _("The server could not be reached. Check that it is running and open to the internet."),
    "server_certificate": _("The server's HTTPS certificate is expired, self-signed or made for another name."),
    "server_slow": _("The server did not answer in time."),
    "server_broke_off": _("The server broke off its answer."),
    "server_too_large": _("The server's answer is too large."),
    "server_redirects": _("The server keeps sending the request on to other addresses."),
    "outbound_busy": _("Too many of this workspace's calls are waiting for slow servers."),
    "action_key": _("The server refused an action's key. Enter a new one on the action's page."),
    "action_refused": _(
        "The server refused an action's request. If it was not just a user's typo, try the action on its page."
    ),
    "action_redirect": _("The server sent an action on to another address. Put that address into the action."),
    "action_failed": _("The server failed on an action's request. Ask whoever runs that server."),
    "webhook_refused": _("The server did not accept the event."),
    "webhook_redirected": _("The server points to another address, which is not followed. Enter the final one."),
    "webhook_erased": _("What it told of has been erased, forgotten or has expired."),
    "webhook_unwanted": _("The webhook is no longer set to send this."),
    "webhook_unwritten": _("The event could not be prepared, through a fault of this service."),
    "webhook_failing": _("A webhook's server is not accepting events. They will be sent again for three days."),
    "webhook_gave_up": _(
        "A webhook's server refused an event ten times. You can send it again from the webhook's log."
    ),
    "webhook_dead": _("A webhook was switched off, because its server accepted nothing for three days."),
    "webhook_gone": _("A webhook was switched off, because its server said that the address is gone."),
    "webhook_owner_left": _(
        "A webhook was switched off, because the member who chose its address is no longer an owner. "
        "If the address is yours, make a new secret and switch it on."
    ),
    "site_robots_down": _("The site's robots.txt answers with an error, so no page may be read for now."),
    "site_vanished": _(
        "Most of the site's pages seem to be gone. In case it is an outage, the bot keeps them for three days."
    ),
    "site_pages_failed": _("Some of the site's pages could not be read. They are listed under Knowledge → Sites."),
    "site_paused": _("Sites are not read on the Free plan, or while the bot is paused."),
    "page_robots": _("The site's robots.txt forbids reading this page. Allow the robot Remembot there."),
    "page_noindex": _("The page asks robots not to keep it (noindex)."),
    "page_missing": _("The site says that there is no such page."),
    "page_removed": _("The site says that the page has been removed for good."),
    "page_refused": _("The site refuses to show the page. It may need a sign-in, or keep robots out."),
    "page_error": _("The site answered with an error."),
    "page_barrier": _("The site showed a captcha or a notice of an outage in place of the page."),
    "page_stand_in": _(
        "Another page has taken this one's place. In case it is an outage, the bot waits three days before it reads it."
    ),
    "page_scripts": _(
        "The page has no text without JavaScript, which the bot does not run. Save it from your browser, and upload"
        " it as a document."
    ),
    "page_empty": _("The page has no text of its own."),
    "page_kind": _("This is neither a web page nor a file that the bot can read."),
    "page_copy": _("It is a copy of another page."),
    "page_moved": _("It has moved to another address."),
    "page_elsewhere": _("It leads outside the address that you gave."),
    "page_shared": _("The bot already knows this page from another of its sites."),
    "page_trap": _("It looks like a sign-in, a button, a sorted list or an endless chain of links."),
    "page_limit": _("The limit of pages was reached before this one."),
    "page_enough": _("Too many of the site's links led to nothing new, so the rest were not followed."),
    "page_excluded": _("You have left this page out."),
    "mcp_not_found": _(
        "No MCP server answers at this address. Use the service's address for Streamable HTTP, which often ends in "
        "/mcp. One for the older SSE does not work."
    ),
    "mcp_moved": _("The MCP server sends requests on to another address, which is not followed. Enter that one."),
    "mcp_no_key": _("The MCP server wants a key. Enter its access token, or the header that its instructions name."),
    "mcp_oauth": _(
        "The MCP server wants you to sign in through a browser (OAuth), which bots here cannot do. "
        "If the service also gives out access tokens or API keys, enter one."
    ),
    "mcp_key": _(
        "The MCP server refused the token or headers. Enter a new key with enough rights. "
        "A server that allows only signing in through a browser (OAuth) cannot be used."
    ),
    "mcp_input": _("An MCP tool wanted to ask its own questions during a call, which bots here cannot answer."),
    "mcp_error": _("The MCP server answered with an error."),
    "mcp_unreadable": _("The MCP server's answer does not follow the protocol, so it could not be read."),
    "mcp_too_many": _("The MCP server's list of tools is too large. It may hold at most 500, on at most 50 pages."),
    "mcp_changed": _(
        "An MCP server has changed or removed a tool, so the bot has stopped using it. "
        "Review it under Connections → MCP servers."
    ),
    "mcp_tool_failed": _("An MCP tool reported a failure, and the model was told."),
    "mcp_tool_schema": _("The server describes its arguments in a way that cannot be used."),
    "mcp_tool_too_large": _("Its description is over 10,000 characters long, or that of its arguments over 16,000."),
    "mcp_tool_unreadable": _("Its name or the description of its arguments cannot be read."),
    "standby": standby.EXPLANATION,
    "telegram_refused": _(
        "Telegram refused a reply, for a reason that this service does not know. Send it again from Health. "
        "If that fails too, show the details there to whoever runs this service."
    ),
    "telegram_no_rights": _(
        "The bot is not allowed to write in a chat. Ask the chat's admin to let it send messages, "
        "and send the reply again from Health."
    ),
    "telegram_restricted": _(
        "Telegram itself has restricted a chat, or the bot's writing in groups. Only Telegram's support can lift that."
    ),
    "telegram_topic_closed": _(
        "A group's topic is closed. Ask the group's admin to reopen it, or to let the bot manage topics, "
        "and send the reply again from Health."
    ),
    "telegram_topic_gone": _("A group's topic has been deleted. Delete any schedule that still writes there."),
    "telegram_no_chat": _(
        "Telegram does not show a chat to this bot: it was deleted, or it began with another bot. "
        "The person has to open this bot and press Start, or add it to their group again."
    ),
    "telegram_bad_text": _(
        "Telegram found a reply's text empty, too long or wrongly formatted. "
        "If this goes on, tell whoever runs this service."
    ),
    "telegram_menu": _("Telegram has not taken the command menu. The commands still work when they are typed."),
    "file_unknown": _(
        "The bot tried to send a file that it does not have or may not send. Check its prompt, and its documents."
    ),
    "file_withdrawn": _("A file was not sent, because it was deleted or made private before its turn came."),
    "file_no_rights": _(
        "The bot is not allowed to send files in a chat, and the person was told so. Ask the chat's admin to allow it."
    ),
    "file_not_sent": _("A file could not be sent, and the person was told so."),
    "telegram_outage": _("Telegram could not be reached."),
    "telegram_unconfirmed": _("Telegram never confirmed a reply, so it may not have arrived."),
    "telegram_missing": _("A reply could not be sent, because the bot is no longer connected to Telegram."),
}


def explain(cause: str) -> str:
    return str(EXPLANATIONS.get(cause, cause))
