"""`breastcad listen`."""

import logging
import signal
import threading
from argparse import Namespace

from breastcad.cli.common import settings_for
from breastcad.pacs.node import Node, Peer
from breastcad.pacs.spool import Spool


def run(args: Namespace) -> None:
    settings = settings_for(args)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("breastcad").setLevel(logging.INFO)
    own = Peer.parse(f"{args.title}@{args.host}:{args.port}")
    senders = map(Peer.parse, args.allow)
    node = Node(
        own, list(senders), Peer.parse(args.send_to), Spool(args.store), args.wait, settings
    )
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    node.serve(stop)
