from django.urls import path, re_path

from apps.api.bots import BotDetail, BotList
from apps.api.chats import BotChats, ChatMessages
from apps.api.errors import unknown_route
from apps.api.memory import ChatMemory
from apps.api.talking import BotMessages

urlpatterns = [
    path("bots/", BotList.as_view()),
    path("bots/<uuid:bot_id>/", BotDetail.as_view()),
    path("bots/<uuid:bot_id>/messages/", BotMessages.as_view()),
    path("bots/<uuid:bot_id>/chats/", BotChats.as_view()),
    path("chats/<uuid:chat_id>/messages/", ChatMessages.as_view()),
    path("chats/<uuid:chat_id>/memory/", ChatMemory.as_view()),
    re_path("", unknown_route),
]
