"""A real Kafka broker that is its own controller, from Maven Central. It needs Java 17 and Maven."""

import subprocess
import uuid
from contextlib import ExitStack, suppress

import trustme

from tests.ecosystem.programs.cache import cached
from tests.ecosystem.programs.running import free_ports, running
from tests.ecosystem.programs.steps import step
from tests.pipeline.harness.backend import PATIENCE, eventually

POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>firstfault</groupId><artifactId>broker</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>4.1.0</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
"""
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
USER, PASSWORD = "firstfault", "correct-horse-battery"
SETTINGS = """
process.roles=broker,controller
node.id=1
log.dirs={folder}/logs
listeners=PLAINTEXT://127.0.0.1:{plain},SASL_SSL://127.0.0.1:{secure},CONTROLLER://127.0.0.1:{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.quorum.voters=1@127.0.0.1:{controller}
ssl.keystore.type=PEM
ssl.keystore.location={folder}/server.pem
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
log.cleaner.enable=false
"""


def _fetch(folder):
    (folder / "pom.xml").write_text(POM)
    subprocess.run(["mvn", "--batch-mode", "--quiet", COPY_JARS, "-DoutputDirectory=jars"], cwd=folder, check=True)


def _java():
    jars = cached("kafka", POM + COPY_JARS, _fetch) / "jars"
    light = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    return ["java", *light, "-cp", f"{jars}/*"]


class Broker:
    """`address` is open to all. `secure_address` wants TLS and SCRAM, as in `credentials`."""

    def __init__(self, folder):
        import confluent_kafka.admin  # The suite is collected without the extra too.

        self._kafka, self._folder, self._running = confluent_kafka, folder, ExitStack()
        plain, secure, controller = free_ports(3)
        self.address, self.secure_address = f"127.0.0.1:{plain}", f"127.0.0.1:{secure}"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        (folder / "server.pem").write_bytes(_with_pkcs8_key(authority.issue_cert("127.0.0.1")))
        self.credentials = {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(folder / "ca.pem"),
            "sasl.mechanism": "SCRAM-SHA-512",
            "sasl.username": USER,
            "sasl.password": PASSWORD,
        }
        self._settings = folder / "server.properties"
        self._settings.write_text(SETTINGS.format(folder=folder, plain=plain, secure=secure, controller=controller))
        user = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        formatting = ["format", "--config", self._settings, "--cluster-id", "A" * 21 + "w", "--add-scram", user]
        step(*_java(), "kafka.tools.StorageTool", *formatting)
        self._client = {"bootstrap.servers": self.address, "log_level": 0}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        log = self._folder / f"{uuid.uuid4().hex}.log"
        command = [*_java(), "kafka.Kafka", self._settings]
        started = running(command, log, lambda: b"Kafka Server started" in log.read_bytes())
        self.process = self._running.enter_context(started)
        self.admin = self._kafka.admin.AdminClient(self._client)

    def kill(self):
        self.admin = None
        self._running.close()

    def topic(self, partitions, **settings):
        """The name of a new one."""
        name = f"topic-{uuid.uuid4().hex[:12]}"
        self.admin.create_topics([self._kafka.admin.NewTopic(name, partitions, config=settings)])[name].result(PATIENCE)
        eventually(lambda: self._has_leaders(name, partitions))
        return name

    def configure(self, topic, name, value):
        admin = self._kafka.admin
        entry = admin.ConfigEntry(name, value, incremental_operation=admin.AlterConfigOpType.SET)
        resource = admin.ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result(PATIENCE)
        eventually(lambda: self.admin.describe_configs([resource])[resource].result(PATIENCE)[name].value == value)

    def _has_leaders(self, name, partitions):
        with suppress(self._kafka.KafkaException):
            return len(self.ends(name)) == partitions

    def ends(self, topic):
        """The next offset of each partition."""
        latest = {each: self._kafka.admin.OffsetSpec.latest() for each in self._partitions(topic)}
        answers = self.admin.list_offsets(latest) if latest else {}
        return {each.partition: answer.result(PATIENCE).offset for each, answer in answers.items()}

    def _partitions(self, topic, offset=-1001):
        numbers = self.admin.list_topics(topic, PATIENCE).topics[topic].partitions
        return [self._kafka.TopicPartition(topic, number, offset) for number in numbers]

    def uncommitted(self, group, topic):
        """How many of the topic's messages lie after the group's offsets."""
        ends = self.ends(topic)
        question = self._kafka.ConsumerGroupTopicPartitions(group, self._partitions(topic))
        answer = self.admin.list_consumer_group_offsets([question])[group].result(PATIENCE)
        return sum(ends[each.partition] - max(0, each.offset) for each in answer.topic_partitions)

    def write(self, topic, messages):
        """Pairs of key and value, spread over the partitions as the Collector would."""
        producer = self._kafka.Producer(self._client | {"partitioner": "fnv1a", "enable.idempotence": True})
        errors = []
        for key, value in messages:
            producer.produce(topic, value, key, on_delivery=lambda error, _: error and errors.append(error))
            if len(producer) > 50_000:
                producer.flush(PATIENCE)
        assert (producer.flush(PATIENCE), errors) == (0, [])

    def read(self, topic):
        """Every message that the topic has now."""
        consumer, count = self._kafka.Consumer(self._client | {"group.id": "tests"}), sum(self.ends(topic).values())
        messages = []
        try:
            consumer.assign(self._partitions(topic, 0))
            eventually(lambda: messages.extend(consumer.consume(10_000, 0.1)) or len(messages) >= count)
        finally:
            consumer.close()
        return messages


def _with_pkcs8_key(certificate):
    """Java reads no other kind."""
    from cryptography.hazmat.primitives import serialization as formats

    key = formats.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pem = key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption())
    return pem + certificate.cert_chain_pems[0].bytes()
