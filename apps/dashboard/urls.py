from django.urls import path

from apps.dashboard import bots, chats, keys, playground

urlpatterns = [
    path("", bots.home, name="home"),
    path("bots/new/", bots.new_bot, name="new-bot"),
    path("bots/new/fields/", bots.preview_fields, name="preview-fields"),
    path("bots/<uuid:bot_id>/", playground.playground, name="playground"),
    path("bots/<uuid:bot_id>/settings/", bots.bot_settings, name="bot-settings"),
    path("bots/<uuid:bot_id>/fields/", bots.preview_fields, name="preview-fields"),
    path("bots/<uuid:bot_id>/disconnect/", bots.disconnect, name="disconnect"),
    path("bots/<uuid:bot_id>/problems/dismiss/", bots.dismiss_problems, name="dismiss-problems"),
    path("bots/<uuid:bot_id>/delete/", bots.confirm_deletion, name="delete-bot"),
    path("bots/<uuid:bot_id>/chats/", chats.chat_list, name="chats"),
    path("chats/<uuid:chat_id>/", chats.chat_detail, name="chat"),
    path("keys/", keys.api_keys, name="api-keys"),
    path("keys/<uuid:key_id>/revoke/", keys.revoke_key, name="revoke-key"),
]
