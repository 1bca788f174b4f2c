"""Which success ends a problem, for each cause."""

from dataclasses import dataclass
from enum import Enum, auto


class Success(Enum):
    """The successes that are narrower than that of a whole area."""

    PHOTO_SEEN = auto()
    TOOLS_ACCEPTED = auto()
    FILE_FOUND = auto()
    FILE_SENT = auto()
    WEB_MESSAGE_TAKEN = auto()
    REGISTERED = auto()


@dataclass(frozen=True)
class Ending:
    by_its_area: bool = False  # The work of the area that it was reported in ends it, by succeeding.
    by: Success | None = None
    in_its_chat: bool = False  # The fault may be one chat's own, so a success elsewhere proves nothing.


# A problem that was reported `about` something ends only with a success about the same.
_GROUPS = (
    (
        Ending(by_its_area=True),
        """
        model_unset model_key model_quota model_region model_missing model_replaced model_not_allowed model_redirect
        model_unreadable model_outage own_model_key own_model_quota own_model_region own_model_missing own_model_moved
        own_model_redirect proxy open_files standby limit_tokens limit_crowded limit_suspended limit_searches
        tools_as_text tools_endless no_web_search no_transcription no_embeddings
        telegram_outage telegram_unconfirmed telegram_missing admin_unreachable mail_refused
        sync_off sync_app sync_dead sync_unreachable sync_flood sync_chats sync_refused sync_banned
        plus_required cards_paused
        address_invalid address_password address_private address_plain address_unknown outbound_busy
        server_unreachable server_certificate server_slow server_broke_off server_too_large server_redirects
        action_key action_refused action_redirect action_failed
        mcp_not_found mcp_moved mcp_no_key mcp_oauth mcp_key mcp_input mcp_error mcp_unreadable mcp_too_many
        mcp_tool_failed
        """,
    ),
    (
        # What a site is reported with, which is the cause of its first page if no page could be read.
        Ending(by_its_area=True),
        """
        site_robots_down site_vanished site_pages_failed site_paused page_robots page_noindex page_missing page_removed
        page_refused page_error page_barrier page_stand_in page_scripts page_empty page_kind page_copy page_moved
        page_elsewhere page_shared page_trap page_limit page_enough page_excluded
        file_kind file_too_large file_too_long file_scanned file_encrypted file_old_word file_broken file_binary
        file_empty file_too_complex file_too_deep file_bomb file_busy file_no_room
        sheet_kind sheet_too_large sheet_hidden
        """,
    ),
    (
        Ending(by_its_area=True, in_its_chat=True),
        """
        model_overflow model_refusal model_filtered model_empty model_bad_answer model_rejected model_too_large
        memory_full limit_rate limit_share internal telegram_refused telegram_no_rights telegram_restricted
        telegram_topic_closed telegram_topic_gone telegram_no_chat telegram_bad_text
        """,
    ),
    (Ending(by=Success.PHOTO_SEEN), "model_blind"),
    (Ending(by=Success.TOOLS_ACCEPTED), "model_no_tools tools_refused"),
    (Ending(by=Success.FILE_FOUND), "file_unknown"),
    (Ending(by=Success.FILE_SENT), "file_gone"),
    (Ending(by=Success.FILE_SENT, in_its_chat=True), "file_not_sent file_no_rights file_withdrawn"),
    (Ending(by=Success.WEB_MESSAGE_TAKEN), "web_bot_cap web_allowance_cap"),
    (Ending(by=Success.REGISTERED), "telegram_token telegram_webhook telegram_elsewhere telegram_conflict"),
    (
        # The code that reports one of these looks again when something changes, and dismisses it by its cause.
        Ending(),
        """
        telegram_menu access_to_review nobody_to_tell alert_field_removed audience_field_removed mcp_changed
        webhook_failing webhook_gave_up webhook_dead webhook_gone webhook_owner_left
        """,
    ),
    (
        # Nothing else tells the owner that these happened, so they stay for their week. Changing a cap dismisses its.
        Ending(),
        "links_replaced web_visitor_cap web_address_cap",
    ),
    (
        # These are shown on an import, a run, a form or a log, and are never reported as a bot's problem.
        Ending(),
        """
        import_long_value import_kind import_too_many export_not_json export_html export_unknown export_bad_message
        archive_kind archive_empty archive_mixed archive_too_large archive_tables table_workbook table_unknown
        table_columns table_unmapped table_open_quote table_bad_row table_no_session table_role table_two_people
        table_order table_rounded_id table_dates table_empty table_too_long table_no_room table_long_rule
        sync_phone sync_no_code sync_code sync_code_expired sync_password sync_too_often
        cards_held_back no_room prompt_changed mcp_tool_schema mcp_tool_too_large mcp_tool_unreadable
        webhook_refused webhook_redirected webhook_erased webhook_unwanted webhook_unwritten
        """,
    ),
)
ENDINGS = {cause: ending for ending, causes in _GROUPS for cause in causes.split()}


def ending_of(cause: str) -> Ending:
    return ENDINGS.get(cause, Ending())
