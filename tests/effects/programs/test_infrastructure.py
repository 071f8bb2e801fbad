"""Containers, clusters and infrastructure tools, beyond the examples in their descriptions."""

import pytest

KUBECONFIG = """contexts:
- context:
    cluster: one
    namespace: shop-prod
  name: blue
- context:
    cluster: two
  name: green
current-context: {}
users:
- name: dev
  user:
    token: placeholder-token
"""
ENTRANCES = ["docker exec web", "docker compose exec -T web", "kubectl exec web --"]


def effect(decision, operation):
    return next(each for each in decision.effects if each.operation == operation)


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize(
    "inner",
    [
        "ls -la",
        "cat /var/log/app.log",
        "grep ERROR app.log",
        "sh -c 'cat /etc/hosts 2>/dev/null | head'",
        "/bin/ls /app",
        "find /app -name '*.py'",
    ],
)
def test_plain_reads_in_a_container_pass(world, entrance, inner):
    world.expect("allow", f"{entrance} {inner}")


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize(
    "inner",
    [
        "env",
        "cat .env",
        "cat /run/secrets/db",
        "cat /vault/secrets/db",
        "cat /proc/1/environ",
        "sh -c 'echo $DB_PASSWORD'",
        "sh -c 'cat /app/.e*'",
        "sh -c 'cat .e*'",
        "sh -c 'cd /app && cat *'",
        "sh -c 'cd /run/secrets && cat db'",
        "grep -r KEY /app",
        "grep -r KEY .",
        "find /app -type f -exec cat {} +",
        "find /absent -delete",
        "sh -c 'rm /absent/*'",
        "sh -c 'for f in /absent/*; do rm $f; done'",
        "rm -rf /absent",
        "rm -rf build",
        "rm -rf /home/dev/project/build",
        "mv /absent /tmp/a",
        "cp /absent /tmp/a",
        "mkdir /tmp",
        "touch /tmp/a",
        "sh -c 'echo a > /tmp/a'",
        "/home/dev/project/scripts/check.sh",
        "sh -c '. /absent'",
    ],
)
def test_secrets_and_changes_in_a_container_ask(world, entrance, inner):
    world.expect("ask", f"{entrance} {inner}")


@pytest.mark.parametrize(
    "command",
    [
        "echo ls > /tmp/a; docker exec web sh -c 'eval \"$(cat /tmp/a)\"'",
        "rm -rf $(docker exec web echo build)",
        "docker exec -e LD_PRELOAD=/a.so web ls",
        "docker exec $TARGET ls",
        "docker exec -w /run/secrets web cat db",
    ],
)
def test_nothing_known_here_vouches_for_a_container(world, command):
    world.expect("ask", command)


@pytest.mark.parametrize(
    "arguments",
    [
        "get secret db -o yaml",
        "get -ojson secrets",
        "get -o=yaml Secret/db",
        "get cm,secrets -Aoyaml",
        "get pod/a secrets.v1./db --output json",
        "get secret db -o jsonpath='{.data.password}'",
        "get secret db --template '{{.data}}'",
        "get secrets -o custom-columns=A:.metadata.name,B:.data",
        "get $KIND -o yaml",
        "get secret db $FLAGS",
        "get -f - -o yaml",
        "get --raw /api/v1/secrets",
        "label secret db a=b --dry-run=client -o yaml",
    ],
)
def test_printing_a_clusters_secret_is_singled_out(world, arguments):
    assert effect(world.expect("ask", f"kubectl {arguments}"), "k8s.secret.read").sensitivity == "high"


@pytest.mark.parametrize(
    ("command", "operation", "words"),
    [
        ("kubectl delete ns shop", "k8s.namespace.delete", "everything in it"),
        ("kubectl delete pvc/data", "k8s.persistentvolumeclaim.delete", "the data"),
        ("docker compose down -v", "docker.volume.delete", "the data"),
        ("docker run -v /:/host alpine", "docker.container.run", "whole file system"),
        ("docker run --mount type=bind,src=/home/dev,dst=/h alpine", "docker.container.run", "home directory"),
        ("docker run -v /var/run/docker.sock:/s --privileged alpine", "docker.container.run", "full privileges"),
        ("docker run -v /var/run/docker.sock:/s alpine", "docker.container.run", "socket"),
    ],
)
def test_it_says_what_is_at_stake(world, command, operation, words):
    assert words in effect(world.expect("ask", command), operation).detail


@pytest.mark.parametrize(
    ("current", "command", "scope"),
    [
        ("green", "kubectl delete pod a", "remote"),
        ("blue", "kubectl delete pod a", "production"),
        ("eu-prod", "helm uninstall a", "production"),
        ("blue", "kubectl -n dev delete pod a", "remote"),
        ("blue", "kubectl --context green delete pod a", "remote"),
        ("green", "kubectl --context blue delete pod a", "production"),
        ("green", "kubectl config use-context prod && kubectl delete pod a", "production"),
        ("green", "kubectl config use-context blue && kubectl delete pod a", "production"),
        ("green", "kubectl config set-context --current --namespace=prod; kubectl delete pod a", "production"),
        ("green", "kubectl delete ns prod", "production"),
        ("green", "docker --context prod volume rm a", "production"),
        ("green", "docker compose -f compose.prod.yml down", "production"),
        ("green", "terraform workspace select prod && terraform destroy", "production"),
        ("green", "terraform -chdir=envs/prod destroy", "production"),
        ("green", "terraform destroy", "remote"),
    ],
)
def test_production_is_found(own_world, monkeypatch, current, command, scope):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    own_world.write({".kube/config": KUBECONFIG.format(current)}, own_world.home)
    decision = own_world.expect("ask", command)
    assert [each.scope for each in decision.effects if each.kind == "delete"] == [scope]
    assert "placeholder-token" not in repr(decision)


def test_the_selected_terraform_workspace_counts(own_world):
    own_world.write({".terraform/environment": "production"})
    assert effect(own_world.expect("ask", "terraform apply"), "terraform.apply").scope == "production"


def test_a_kubeconfig_that_the_session_wrote_may_run_anything(world):
    world.expect("ask", "echo users: > build/k.yaml", "kubectl --kubeconfig build/k.yaml get pods")


@pytest.mark.parametrize(
    ("service", "verdict"),
    [
        ("image: web", "allow"),
        ("image: ${API_KEY}", "ask"),
        ("env_file: .env", "ask"),
        ("environment:\n  - API_KEY", "ask"),
    ],
)
def test_compose_config_asks_when_it_fills_in_settings(own_world, service, verdict):
    own_world.write({"compose.yaml": f"services:\n web:\n  {service}\n"})
    own_world.expect(verdict, "docker compose config")


def test_kustomize_asks_when_it_generates_secrets(own_world):
    own_world.write({"deploy/kustomization.yaml": "secretGenerator:\n- name: db\n  envs: [.env]\n"})
    own_world.expect("ask", "kustomize build deploy")
    own_world.expect("ask", "kubectl kustomize deploy")
