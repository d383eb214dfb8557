"""Selects among the authentication methods of a kubeconfig's user, with kubectl's precedence."""

import base64
import time
from dataclasses import replace

from kustodian.errors import KustodianError
from kustodian.kube.auth.credential import Credential
from kustodian.kube.auth.exec_plugin import run_exec_plugin
from kustodian.kube.auth.oidc import get_oidc_credential
from kustodian.kube.kubeconfig import KubeContext, UserEntry

_TOKEN_FILE_TTL_SECONDS = 60


async def obtain_credential(context: KubeContext) -> Credential:
    """Return the credential of the user of `context`. It is empty for an anonymous user."""
    user = context.user
    credential = _read_static_credential(user)
    if user.exec and credential == Credential():
        credential = await run_exec_plugin(user.exec, context)
    elif (provider := user.auth_provider) and not credential.authorization:
        if provider.name != "oidc":
            message = f'kubectl no longer supports the auth-provider "{provider.name}"; use an exec plugin'
            raise KustodianError(message, file=user.file)
        credential = replace(await get_oidc_credential(provider.config, user), key_pair=credential.key_pair)
    if not credential.authorization.isprintable():
        raise KustodianError(f'the token of user "{user.name}" has a control character', file=user.file)
    return credential


def _read_static_credential(user: UserEntry) -> Credential:
    certificate = user.read_pem(user.client_certificate_data, user.client_certificate)
    key_pair = certificate and certificate + b"\n" + user.read_pem(user.client_key_data, user.client_key)
    if user.token_file:
        try:
            token = user.resolve_path(user.token_file).read_text("utf-8-sig", "replace").strip()
        except OSError:
            if not user.token:
                raise
            token = ""
        expires_at = time.time() + _TOKEN_FILE_TTL_SECONDS
        return Credential(f"Bearer {token or user.token.strip()}", key_pair, expires_at)
    if user.token:
        return Credential(f"Bearer {user.token.strip()}", key_pair)
    if user.username:
        return Credential(
            f"Basic {base64.b64encode(f'{user.username}:{user.password}'.encode()).decode()}", key_pair
        )
    return Credential(key_pair=key_pair)
