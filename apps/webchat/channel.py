from apps.chats.playground import PlaygroundChannel


class WebChannel(PlaygroundChannel):
    pass
