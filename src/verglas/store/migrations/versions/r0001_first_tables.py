"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("raised_at", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.Column("waiting_since", sa.BigInteger(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("was_blind", sa.Boolean(), nullable=False),
        sa.Column("witnesses", sa.Text(), nullable=False),
        sa.Column("p_ice", sa.Double()),
        sa.Column("cause", sa.Text()),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("cleared_by", sa.Text()),
        sa.Column("ice_at", sa.BigInteger()),
        sa.Column("treat_by", sa.BigInteger()),
        sa.Column("announced_ice_at", sa.BigInteger()),
        sa.Column("eased_since", sa.BigInteger()),
        sa.Column("calm_since", sa.BigInteger()),
        sa.Column("acknowledged_at", sa.BigInteger()),
        sa.Column("snoozed_until", sa.BigInteger()),
        sa.Column("escalated_at", sa.BigInteger()),
        sa.Column("cleared_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_alerts"),
    )
    op.create_index("ix_alerts_cleared_at", "alerts", ["cleared_at"])
    op.create_index("ix_alerts_raised_at", "alerts", ["raised_at"])
    op.create_index("ix_alerts_subject_raised_at", "alerts", ["subject", "raised_at"])
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )
    op.create_index("ix_audit_time", "audit", ["time"])
    op.create_table(
        "decisions",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("site_id", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("known", sa.Text(), nullable=False),
        sa.Column("salt_g_m2", sa.Double()),
        sa.Column("alert_id", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_decisions"),
    )
    op.create_index("ix_decisions_site_id_time", "decisions", ["site_id", "time"])
    op.create_index("ix_decisions_time", "decisions", ["time"])
    op.create_table(
        "files",
        sa.Column("feed", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("path", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("feed", "path", name="pk_files"),
    )
    op.create_table(
        "icings",
        sa.Column("site_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("began_at", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("onset_seen", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("site_id", "began_at", name="pk_icings"),
    )
    op.create_index("ix_icings_last_at", "icings", ["last_at"])
    op.create_table(
        "incidents",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("response", sa.Text(), nullable=False),
        sa.Column("conditions", sa.Text(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
        sa.Column("route", sa.Text()),
        sa.Column("station_site_id", sa.Text()),
        sa.Column("camera_site_id", sa.Text()),
        sa.Column("closed_by", sa.Text()),
        sa.Column("km", sa.Double()),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("station_distance_km", sa.Double()),
        sa.Column("camera_distance_km", sa.Double()),
        sa.Column("closed_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_incidents"),
    )
    op.create_index("ix_incidents_time", "incidents", ["time"])
    op.create_table(
        "labels",
        sa.Column("site_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("polygons", sa.Text(), nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("site_id", "time", name="pk_labels"),
    )
    op.create_table(
        "outages",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("site_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("until", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_outages"),
    )
    op.create_table(
        "pictures",
        sa.Column("site_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("shares", sa.Text(), nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("site_id", name="pk_pictures"),
    )
    op.create_table(
        "readings",
        sa.Column("site_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("surface_temp_c", sa.Double()),
        sa.Column("air_temp_c", sa.Double()),
        sa.Column("dew_point_c", sa.Double()),
        sa.Column("humidity_pct", sa.Double()),
        sa.Column("wind_speed_ms", sa.Double()),
        sa.Column("wind_direction_deg", sa.Double()),
        sa.Column("precipitation_mm_h", sa.Double()),
        sa.Column("snowfall_mm_h", sa.Double()),
        sa.Column("water_film_mm", sa.Double()),
        sa.Column("freezing_point_c", sa.Double()),
        sa.Column("radiation_wm2", sa.Double()),
        sa.Column("longwave_wm2", sa.Double()),
        sa.Column("cloud_cover_pct", sa.Double()),
        sa.Column("pressure_hpa", sa.Double()),
        sa.Column("subsurface_temp_c", sa.Double()),
        sa.Column("surface_state", sa.Text()),
        sa.Column("precipitation_type", sa.Text()),
        sa.Column("more", sa.Text()),
        sa.PrimaryKeyConstraint("site_id", "time", name="pk_readings"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sources",
        sa.Column("site_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("source", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("feed", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("probabilities", sa.Text(), nullable=False),
        sa.Column("rhythm_s", sa.Double()),
        sa.PrimaryKeyConstraint("site_id", "source", name="pk_sources"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("secret_hash", name="uq_tokens_secret_hash"),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_users"),
    )
    op.create_table(
        "zones",
        sa.Column("site_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("polygons", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("site_id", name="pk_zones"),
    )
    op.create_table(
        "alert_events",
        sa.Column("alert_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text()),
        sa.ForeignKeyConstraint(
            ["alert_id"], ["alerts.id"], name="fk_alert_events_alert_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("alert_id", "revision", name="pk_alert_events"),
    )
    op.create_table(
        "sessions",
        sa.Column("secret_hash", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_name"], ["users.name"], name="fk_sessions_user_name", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("secret_hash", name="pk_sessions"),
    )
