"""The simulated fleet, with webhooks that wait to be delivered, and a memory of the truth."""

import threading
from collections import defaultdict
from dataclasses import replace

from bulkjobs import Mood, SimulatedFleet
from bulkjobs.domain.remote.catalogue import Traits
from bulkjobs.domain.remote.messages import Answer, CheckedOut, Enrolled, Sent, Verdict

TRAITS = {"polled": Traits(polled=True), "webhooks": Traits()}


class Mdm(SimulatedFleet):
    def __init__(self, clock):
        super().__init__()
        self._clock, self._turn = clock, threading.RLock()
        # By UDID, so that the order in which a worker's threads arrive changes nothing.
        self.coming = defaultdict(list)  # mishaps
        self.outbox = defaultdict(list)  # events
        self.verdicts = {}  # by command: what its sender was told
        self.posted = []  # a webhook's body is an index into these

    def send(self, order, within):
        with self._turn:
            coming = self.coming[order.udid]
            self.mishaps.append(coming.pop(0) if coming else None)
            sent = super().send(order, within)
            self.verdicts[order.command_id] = sent.verdict
            return sent

    def wake(self, udid):
        with self._turn:
            device = self.devices[udid]
            served = [] if device.mood is Mood.OFFLINE else list(device.queue)
            super().wake(udid)
            for order in served:
                receipt = replace(self.receipts[order.command_id], at=self._clock.now())
                self.receipts[order.command_id] = receipt
                self.outbox[udid].append(receipt)

    def enrol(self, udid, serial):
        self.devices[udid].queue.clear()
        return Enrolled(udid, serial, self._clock.now())

    def check_out(self, udid):
        return CheckedOut(udid, self._clock.now())

    def body_of(self, event):
        self.posted.append(event)
        return b"%d" % (len(self.posted) - 1)

    def read_webhook(self, body, headers):
        return [self.posted[int(body)]]

    def answer_to(self, command_id):
        receipt = self.receipts.get(command_id)
        return receipt and receipt.answer

    def ran(self, command_id):
        return self.answer_to(command_id) is Answer.ACKNOWLEDGED

    def has_said_it_will_not_run(self, command_id):
        not_queued = (Verdict.UNREACHED, Verdict.REFUSED, Verdict.DEFERRED)
        failures = (Answer.ERROR, Answer.FORMAT_ERROR)
        return self.verdicts.get(command_id) in not_queued or self.answer_to(command_id) in failures


class Line:
    """The gateways of one process. Nothing leaves it once it is dead."""

    traits = TRAITS

    def __init__(self, mdm, process):
        self._mdm, self._process = mdm, process

    def __getattr__(self, name):
        return getattr(self._mdm, name)

    def open(self, tenant, connector):
        return self

    def send(self, order, within):
        return Sent(Verdict.UNKNOWN) if self._process.is_dead else self._mdm.send(order, within)
