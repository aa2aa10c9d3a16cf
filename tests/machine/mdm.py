"""The simulated fleet, with webhooks that wait to be delivered, and a memory of the truth."""

import threading
from collections import defaultdict
from dataclasses import replace

from bulkjobs import Mood, SimulatedFleet
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.remote.messages import CheckedOut, Enrolled, Receipt, SendOutcome, SendResult
from bulkjobs.ports.gateway import ProfileFacts

_POLLED = SimulatedFleet().kind
KINDS = {
    "polled": _POLLED,
    "webhooks": replace(_POLLED, polled=False),
    "single": replace(_POLLED, polled=False, one_at_a_time=True),
}


class Mdm(SimulatedFleet):
    def __init__(self, clock):
        super().__init__()
        self._clock, self._turn = clock, threading.RLock()
        # By UDID, so that the order in which a worker's threads arrive changes nothing.
        self.coming = defaultdict(list)  # mishaps
        self.outbox = defaultdict(list)  # events
        self.puts_off = set()  # these devices defer their oldest command, and serve the rest
        self.runs = defaultdict(list)  # commands, in the order in which they took effect
        self.outcomes = {}  # by command: what its sender was told
        self.posted = []  # a webhook's body is an index into these

    def line_to(self, process):
        return Line(self, process)

    def send(self, order, within):
        with self._turn:
            coming = self.coming[order.record_id]
            self.mishaps.append(coming.pop(0) if coming else None)
            sent = super().send(order, within)
            self.outcomes[order.command_id] = sent.outcome
            return sent

    def wake(self, udid):
        with self._turn:
            device = self.devices[udid]
            served = [] if device.mood is Mood.OFFLINE else list(device.queue)
            for order in served:
                is_put_off = udid in self.puts_off and order is served[0]
                receipt = self._serve(device, order, Mood.NOT_NOW if is_put_off else device.mood)
                self.receipts[order.command_id] = receipt
                self.outbox[udid].append(receipt)

    def _serve(self, device, order, mood):
        answer = Answer.ACKNOWLEDGED if mood is Mood.WELL else Answer(mood.value)
        if mood is not Mood.NOT_NOW:
            device.queue.remove(order)
        if mood is Mood.WELL:
            device.ran[order.operation.name] += 1
            self.runs[device.udid].append(order.command_id)
        values = {"SerialNumber": device.serial} if mood is Mood.WELL else None
        return Receipt(device.udid, order.command_id, answer, self._clock.now(), values)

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
        not_queued = (SendOutcome.UNREACHED, SendOutcome.REFUSED, SendOutcome.DEFERRED)
        failures = (Answer.ERROR, Answer.FORMAT_ERROR)
        return self.outcomes.get(command_id) in not_queued or self.answer_to(command_id) in failures


class Line:
    """The gateways of one process. Nothing leaves it once it is dead."""

    kinds = KINDS

    def __init__(self, mdm, process):
        self._mdm, self._process = mdm, process
        self.probe, self.wake, self.read_webhook = mdm.probe, mdm.wake, mdm.read_webhook

    def has_key(self, connector):
        return True

    def read_profile(self, content):
        return ProfileFacts(content.decode(), settings_only=True)

    def open(self, tenant, connector):
        return self

    def send(self, orders, within):
        if self._process.is_dead:
            return [SendResult(SendOutcome.UNKNOWN)] * len(orders)
        return [self._mdm.send(order, within) for order in orders]

    def poll(self, attempts):
        return filter(None, (self._mdm.look_up(a.command_id, a.record_id) for a in attempts))

    def devices(self):
        return self._mdm.list_devices()
