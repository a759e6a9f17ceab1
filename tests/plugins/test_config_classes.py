import dataclasses
import logging
from pathlib import Path
from typing import Literal

import msgspec
import pydantic
import pytest
from pydantic import BaseModel, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings

from tests.support import host_of, plugin

VALUE = "Zq81xw0pLm4Rt7Yv2Kc9Hd3Fj6Bn5Gs0Ae1Uo8Ii"


class Pool(BaseModel):
    size: int = 5


class Model(BaseModel):
    port: int
    hosts: list[str] = []
    folder: Path | None = None
    pool: Pool = Pool()
    mode: Literal["read", "write"] = "read"


class StructPool(msgspec.Struct):
    size: int = 5


class Struct(msgspec.Struct):
    port: int
    hosts: list[str] = []
    folder: Path | None = None
    pool: StructPool = msgspec.field(default_factory=StructPool)
    mode: Literal["read", "write"] = "read"


@pydantic.dataclasses.dataclass
class Dataclass:
    port: int
    hosts: list[str] = dataclasses.field(default_factory=list)
    folder: Path | None = None
    pool: Pool = dataclasses.field(default_factory=Pool)
    mode: Literal["read", "write"] = "read"


async def build(cls, settings, **options):
    """The built settings, or the reason for which the plugin failed."""
    built = []
    definition = plugin("a", lambda api: built.append(api.get_config(cls)), config=settings)
    async with host_of(plugins=[definition], **options) as host:
        return built[0] if built else host.status()["a"].reason


@pytest.mark.parametrize("cls", [Model, Struct, Dataclass])
async def test_text_from_variables_is_parsed(cls):
    settings = {"port": "80", "hosts": '["a", "b"]', "folder": "files", "pool": {"size": "2"}}
    built = await build(cls, settings)
    assert (built.port, built.hosts, built.pool.size) == (80, ["a", "b"], 2)
    assert built.folder == Path.cwd() / "files"


@pytest.mark.parametrize("cls", [Model, Struct, Dataclass])
@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({}, '"port" is missing.'),
        ({"port": VALUE}, '"port" is not valid'),
        ({"port": 1, "mode": VALUE}, '"mode" is not valid'),
        ({"port": 1, "pool": {"size": VALUE}}, '"pool.size" is not valid'),
        ({"port": 1, "host": VALUE}, 'unknown key "host". Did you mean "hosts"?'),
        ({"port": 1, "pool": {"sise": VALUE}}, '"pool" has the unknown key "sise"'),
    ],
)
async def test_an_error_names_the_key_and_never_the_value(cls, settings, problem, caplog):
    caplog.set_level(logging.DEBUG, "hostkit")
    assert problem in await build(cls, settings)
    assert VALUE[:8] not in caplog.text and VALUE[-8:] not in caplog.text


@pytest.mark.parametrize("error", [ValueError, TypeError])
async def test_a_validator_that_quotes_the_value_does_not_show_it(error):
    class Picky(BaseModel):
        handle: str

        @field_validator("handle")
        def check(cls, value):
            raise error(f"{value!r} is no handle")

    assert "'<the value>' is no handle" in await build(Picky, {"handle": VALUE})


async def test_a_model_decides_about_aliases_and_extra_keys():
    class Loose(BaseModel, extra="allow"):
        base_url: str = Field(alias="baseUrl")

    for key in ("baseUrl", "base_url"):
        built = await build(Loose, {key: "here", "more": 1})
        assert (built.base_url, built.more) == ("here", 1)


async def test_base_settings_see_the_hosts_env_files_under_its_config(tmp_path):
    class Shop(BaseSettings, env_prefix="shop_", env_nested_delimiter="__"):
        port: int
        region: str = Field(validation_alias="CLOUD_REGION")
        pool: Pool
        name: str

    env = tmp_path / "shop.env"
    env.write_text("SHOP_PORT=80\nCLOUD_REGION=north\nSHOP_POOL__SIZE=2\nSHOP_NAME=env\nOTHER=1")
    built = await build(Shop, {"name": "config"}, env_files=[env])
    assert (built.port, built.region, built.pool.size, built.name) == (80, "north", 2, "config")


class SecretModel(BaseModel):
    handle: SecretStr | None = None


class SecretStruct(msgspec.Struct):
    handle: SecretStr


@dataclasses.dataclass
class SecretDataclass:
    handle: SecretStr


@pytest.mark.parametrize("cls", [SecretModel, SecretStruct, SecretDataclass])
async def test_a_secret_str_is_masked_whatever_its_key_is_called(cls):
    def activate(api):
        value = api.get_config(cls).handle.get_secret_value()
        assert value == VALUE
        raise RuntimeError(f"refused {value}")

    async with host_of(plugins=[plugin("a", activate, config={"handle": VALUE})]) as host:
        assert host.status()["a"].reason == "RuntimeError: refused [hostkit:masked]"


async def test_an_added_secret_is_masked_while_its_plugin_is_active():
    def reveal():
        return VALUE

    async with host_of(reveal, plugins=[plugin("a", lambda api: api.add_secret(VALUE))]) as host:
        assert (await host.call("reveal")).text == "[hostkit:masked]"
        await host.unload("a")
        assert (await host.call("reveal")).text == VALUE


async def test_an_added_secret_is_masked_in_the_reason_for_a_failed_activation():
    def activate(api):
        api.add_secret(VALUE)
        raise RuntimeError(f"refused {VALUE}")

    async with host_of(plugins=[plugin("a", activate)]) as host:
        assert host.status()["a"].reason == "RuntimeError: refused [hostkit:masked]"
