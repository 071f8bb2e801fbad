import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.model.redact import MARK, holds_credential, redact

# Fakes are joined here so that no scanner takes this file for a leak.
FILL = "a1B2c3D4e5" * 4
TOKENS = [
    "ghp" + "_" + FILL,
    "github" + "_pat_" + FILL,
    "glpat" + "-" + FILL,
    "AK" + "IA" + "A1B2C3D4E5F6G7H8",
    "AI" + "za" + FILL,
    "xox" + "b-123-" + FILL,
    "sk" + "-ant-api03-" + FILL,
    "sk" + "-" + FILL,
    "sk" + "_live_" + FILL,
    "npm" + "_" + FILL,
    "hf" + "_" + FILL,
    "ey" + "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + FILL,
    "-----BEGIN " + "RSA PRIVATE KEY-----\n" + FILL + "\n" + FILL + "\n-----END RSA PRIVATE KEY-----",
]

# Each `@@` is where a secret goes.
PLACES = [
    "echo @@ | docker login -u me --password-stdin registry.example",
    "printf '%s' '@@' | gh auth login --with-token",
    "docker login --password-stdin registry.example <<< @@",
    "git clone https://me:@@@git.example/r.git",
    "psql postgres://app:@@@db.example:5432/app",
    "redis-cli -u redis://:@@@cache.example",
    "curl 'https://api.example/v1?page=2&access_token=@@&x=1'",
    "curl 'https://api.example/v1?key=@@'",
    "curl 'https://s3.example/o?X-Amz-Signature=@@'",
    "curl -H 'Authorization: Bearer @@' api.example",
    'curl -H "authorization: @@" api.example',
    'curl -H "X-Api-Key: @@" api.example',
    'curl -H "PRIVATE-TOKEN: @@" api.example',
    "curl -H 'X-Api-Key:@@' api.example",
    "curl -u admin:@@ api.example",
    "curl -sSu admin:@@ api.example",
    "curl --user 'admin:@@' api.example",
    "curl -d 'user=a&password=@@' api.example",
    "tool --password @@ run",
    "tool --api-key=@@ run",
    "tool --client-secret '@@' run",
    "mysql -u root -p@@ app",
    "mysqldump -h db \\\n -p'@@' app",
    "mysql -e 'select 1; select 2' -p@@",
    "sh -c 'mysql -p@@ app'",
    "docker run app curl -u me:@@ api.example",
    "curl 'api.example?a=1&b=2' -u me:@@",
    "sshpass -p @@ ssh host",
    "docker login -u me -p @@ registry.example",
    "redis-cli -h cache -a @@ ping",
    "openssl enc -pass pass:@@ -in a",
    "gh secret set DEPLOY --body @@",
    "aws configure set aws_secret_access_key @@",
    "npm config set //registry.example/:_authToken @@",
    "git config user.password @@",
    "java -Ddb.password=@@ -jar app.jar",
    "kubectl create secret generic s --from-literal=password=@@",
    "SECRET_NAME=@@ make",
    "PGPASSWORD=@@ psql",
    "MYSQL_PWD=@@; mysql",
    'export STRIPE_KEY="@@"',
    "export DJANGO_SECRET_KEY_BASE='@@'",
    "docker run -e DB_PASS=@@ app",
    'echo "API_TOKEN=@@" >> .env',
    '{"user": "a", "password": "@@", "port": 1}',
    '{"apiKey":"@@"}',
    'curl -d "{\\"password\\": \\"@@\\"}" api.example',
    "db:\n  password: @@\n  port: 1",
    "password = '@@'",
    "connect(user='a', password='@@')",
    "os.environ['API_KEY'] = '@@'",
    "Server=db;User Id=sa;Password=@@;",
    "Server=db;Uid=sa;Pwd=@@;",
    "CREATE USER a IDENTIFIED BY '@@';",
    "ALTER ROLE a WITH PASSWORD '@@';",
    "machine git.example login me password @@",
]

HARMLESS = [
    'echo "$TOKEN" | docker login -u me --password-stdin',
    "git checkout 3f337cc9a1b2c3d4e5f60718293a4b5c6d7e8f90",
    "cat src/auth/token.py docs/passwords.md /etc/passwd",
    "cd /home/me/task-runner-with-a-very-long-name/sk-learn",
    'curl -H "Authorization: Bearer $TOKEN" api.example',
    'curl -H "Authorization: token ${GITHUB_TOKEN}" api.example',
    'curl -u "$USER:$PASSWORD" api.example',
    "git clone https://me:$TOKEN@git.example/r.git",
    "git clone ssh://git@git.example:22/r.git",
    "curl http://localhost:8080/users/@me",
    "curl 'http://localhost:8080?mail=a@b.example'",
    'TOKEN="$(cat token.txt)" make',
    "TOKEN=$(gh auth token) make",
    "TOKEN=`cat t` make",
    "API_KEY=$OTHER_KEY make",
    'API_KEY="${OTHER_KEY:-}" make',
    'API_KEY="" make',
    "API_KEY= make",
    "token: ${{ secrets.DEPLOY }}",
    '{"password": null, "token": true}',
    "PASSWORD_FILE=secrets/db.txt make",
    "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/sa.json make",
    "SSH_KEY=~/.ssh/id_ed25519 make",
    "TOKENIZERS_PARALLELISM=1 MAX_TOKENS=100 run --max-tokens 200",
    "docker login --password-stdin registry.example",
    "psql --no-password app",
    "mysql -p app",
    'mysql -p"$DB_PASSWORD" app',
    "mkdir -p a/b && ssh -p 22 host",
    "docker run -u 1000:1000 app",
    'docker run -u "$(id -u):$(id -g)" app',
    "docker run --user node:node app",
    "date -u +%H:%M",
    "git push -u origin main:main",
    "rsync -u host:dir .",
    'grep -r "password=" src "docs"',
    "grep -rn 'BEGIN RSA PRIVATE KEY' .",
    "echo 'PASS: all is well'",
    "docker pull app/token:latest",
    "sort --key=2 file",
    "if token == expected: pass",
    "git commit -m 'Reset the password when the token expires'",
    "git commit -m 'auth: refresh tokens'",
    "pytest tests/test_auth.py::test_token",
    "echo PWD=$PWD OLDPWD=/x",
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_known_shapes_go_wherever_they_are(token):
    assert redact(f"echo '{token}' | tee out") == f"echo '{MARK}' | tee out"


@pytest.mark.parametrize("place", PLACES)
def test_only_the_secret_goes(place):
    text = place.replace("@@", "hunter2-plum.42x", 1)
    assert holds_credential(text)
    assert redact(text) == place.replace("@@", MARK, 1)
    assert not holds_credential(redact(text))


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD='plum and pear' make",
        'PASSWORD="plum \\" pear" make',
        "PASSWORD=plum\\ pear make",
        "PASSWORD=plum'pear' make",
        "PASSWORD='plum'\"pear\" make",
        "PASSWORD='$2b$plum$pear' make",
        "PASSWORD='$plumpear' make",
        "PASSWORD=${GIVEN:-plumpear} make",
        "PASSWORD='plum pear",
        "password: plum and pear\nport: 1",
        "curl -H 'Cookie: a=plum; b=pear' api.example",
        "curl -b 'a=plum; b=pear' api.example",
        "curl https://me:plum@pear@api.example",
        "-----BEGIN " + "PRIVATE KEY-----\nplum\npear",
    ],
)
def test_awkward_values_go_whole(text):
    assert "plum" not in redact(text)
    assert "pear" not in redact(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_references_hashes_and_paths_stay(text):
    assert redact(text) == text
    assert not holds_credential(text)


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN=abc123; touch marker",
        "TOKEN=abc123$(touch marker)",
        'TOKEN="abc123$(touch marker)"',
        "echo 'password: x'; touch marker",
        "echo password: x && touch marker",
    ],
)
def test_a_secret_does_not_hide_the_command_beside_it(text):
    assert "touch marker" in redact(text)


@given(st.lists(st.sampled_from([*PLACES, *HARMLESS, "'", '"', "\\", "\n", "\0", "\udc80", "İ"]) | st.text()))
def test_the_two_functions_agree_on_any_text(parts):
    text = "".join(parts)
    assert holds_credential(text) == (redact(text) != text)
