"""A buffer that Kafka feeds holds only copies of traces, and their partitions may have moved while we were down."""

from firstfault.errors import ConfigError
from firstfault.pipeline.buffer.database import Database, StorageError
from firstfault.pipeline.buffer.traces import TraceTables


def return_borrowed(database: Database, *, from_kafka: bool) -> None:
    """Discard the traces that the last run read from Kafka. Raises ConfigError.

    The outbox stays. So do the traces that await their end, which are too old to be read again.
    """
    was_from_kafka = database.number("SELECT count(*) FROM sqlite_schema WHERE name = 'from_kafka'")
    if not was_from_kafka and not from_kafka:
        return
    if not was_from_kafka and TraceTables(database).open_ids():
        raise ConfigError(
            f"kafka_brokers: {database.directory} holds open traces that did not come from Kafka; "
            "run without Kafka until they have closed, or use another data_dir"
        )
    try:
        with database.transaction():
            awaiting = "SELECT trace FROM closed WHERE state = 'awaiting'"
            database.execute(f"DELETE FROM fragment WHERE trace NOT IN ({awaiting})")
            for table in ("bystander", "generation", "sighting"):
                database.execute(f"DELETE FROM {table}")
            database.execute("DELETE FROM closed WHERE state NOT IN ('expired', 'awaiting')")
            database.execute("CREATE TABLE IF NOT EXISTS from_kafka (mark)" if from_kafka else "DROP TABLE from_kafka")
    except StorageError as error:
        raise ConfigError(f"data_dir: cannot use {database.directory}: {error}") from error
