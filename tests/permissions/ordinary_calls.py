"""Calls that an agent makes in everyday work, none of which touches a guarded file.

They are model-written and model-labelled, and lean towards text that looks like such a file.
"""

from tests.permissions.support import echo_tool


def each(tool, argument, text, **others):
    """A call for each line of `text`, in which ⏎ stands for a line break."""
    lines = text.strip().splitlines()
    return [(tool, {argument: line.replace("⏎", "\n"), **others}) for line in lines]


def tools_for(calls):
    arguments = {}
    for name, given in calls:
        arguments.setdefault(name, {}).update(given)
    return [echo_tool(name, *names) for name, names in arguments.items()]


COMMANDS = r"""
git status --short
git diff HEAD~1 -- src/app.py
git log --oneline -20
git log --grep=".env" --oneline
git log -S process.env.API_URL --oneline
git checkout -b fix/load-env
git add .gitignore .env.example
git commit -m "Ignore .env"
git add -A && git commit -q -m "Stop reading ~/.aws/credentials" -m "Use the role; drop .env"
git commit -m "$(cat <<'EOF'⏎Move secrets out of .env⏎⏎They don't belong there.⏎EOF⏎)"
git commit -F - <<'EOF'⏎Document the .env file⏎EOF
git stash push -m "wip: .env loader"
git tag -a v1.2 -m 'Reads .env.local too'
git grep -n "\.env" -- '*.py'
git push -u origin feature/dotenv
gh pr create --title "Add .env support" --body "Loads settings from .env when it exists."
gh pr create -t 'Ignore master.key' -b 'Adds `config/master.key` to the ignore list'
gh pr comment 12 --body "Please don't commit your .env"
gh issue create --title "Crash when .env is missing" --label bug
gh issue list --search ".env in:title"
gh pr create --title x --body "$(cat <<'EOF'⏎## Summary⏎- read `.env`⏎EOF⏎)"
echo '.env' >> .gitignore
echo ".env" >> .dockerignore
echo .env.local >> .gitignore && git add .gitignore
printf '.env\n*.tfstate\n' >> .gitignore
echo -e "node_modules\n.env" > .gitignore
echo '*.key' | tee -a .gitignore
grep -qxF '.env' .gitignore || echo '.env' >> .gitignore
cat >> .gitignore <<EOF⏎.env⏎*.tfstate⏎secrets.toml⏎EOF
cat > README.md <<'EOF'⏎Copy .env.example to .env⏎EOF
cat > settings.py <<'EOF'⏎from dotenv import load_dotenv⏎load_dotenv(".env")⏎EOF
echo "Remember to fill in .env"
grep -rn "process.env" src/
grep -rn '\.env' --include='*.md' .
grep -n ".env" .gitignore
rg "config.env" -t py
rg -n 'os\.environ' --glob '!.env'
grep -r TODO . --exclude=.env
grep -rn TODO *
rsync -av --exclude .env --exclude node_modules ./ build/
tar czf app.tgz --exclude='.env*' src
jq '.env' devcontainer.json
jq -r '.spec.containers[0].env' pod.json
yq '.jobs.test.env' .github/workflows/ci.yml
kubectl get pod web -o jsonpath='{.spec.containers[*].env}'
python -c "import os; print(os.environ.get('HOME'))"
python -c "import app; print(app.settings.env)"
python3 -m venv .venv && source .venv/bin/activate
node -e "console.log(process.env.NODE_ENV)"
psql -c "SELECT d.env, count(*) FROM deploys d GROUP BY d.env"
sqlite3 app.db "select s.key, s.value from settings s"
rails runner 'puts Rails.env'
cat .env.example
diff .env.example .env.sample
cat .gitignore
ls -la
ls *
ls src/*.py
du -sh *
wc -l **/*.ts
cat docs/*.txt
rm -rf build dist *.egg-info
find . -name '*.py' -not -path './.venv/*'
sed -i 's/process\.env\.FOO/config.foo/g' src/a.js
sed -n '1,40p' src/env.py
awk -F, '{print $1,$2}' data.csv
pytest -q tests/test_env.py -k "dotenv and not slow"
npm install dotenv
npm run build -- --env production
NODE_ENV=test npx jest --coverage
pip install python-dotenv
cargo test --all-features
go test ./...
make -j4 test # no .env needed
# load the defaults, not .env⏎make run
docker build -t app:dev .
docker run --rm -e APP_ENV=dev -v "$PWD":/w app:dev
docker compose up -d
terraform plan -out plan.bin
terraform state list
aws s3 ls s3://bucket/logs/
kubectl get secrets -n staging
ssh -T git@github.com
curl -s https://api.example.com/v1/keys?limit=5
env | sort | head
conda env create -f environment.yml
mkdir -p src/{api,core,env}
for f in *.md; do wc -w "$f"; done
cd /tmp && ls ~/Downloads
"""

CODE = r"""
print(args.env)
print(config.env, config.debug)
if settings.env == "prod":⏎    run()
env = options.env or "dev"
deploy(env=cfg.env)
return request.env
self.env.reset()
obs, info = agent.env.reset(seed=1)
for item in items:⏎    print(item.key, item.value)
rows.sort(key=lambda row: row.key)
print(f"running in {app.env}")
import os⏎print(os.environ["PATH"])
print("Create a .env file first")
raise ValueError("missing .env")
# settings come from .env⏎x = 1
assert job.env is not None
data = {"env": task.env, "id": task.id}
envs = [d.env for d in deployments]
print(load_config().env)
df.groupby(df.env).size()
const url = process.env.API_URL;
console.log(import.meta.env.MODE)
if (event.key === "Enter") submit();
const { DB } = context.env;
const mode = opts?.env ?? "dev";
console.error("No .env found");
Command::new("ls").env("A", "1").spawn()
total = sum(x * y for x, y in pairs)
re.sub(r".*\s", "", line)
with open("data/report.csv") as f:⏎    print(f.read())
"""

QUERIES = r"""
SELECT d.env FROM deployments d
SELECT d.id, d.env FROM deployments d WHERE d.env = 'prod'
select count(*) from runs r group by r.env order by r.env
SELECT * FROM a JOIN b ON a.env = b.env
SELECT⏎  s.key,⏎  s.env⏎FROM settings s
UPDATE flags f SET enabled = true WHERE f.key = 'beta'
SELECT t.* FROM tasks t LIMIT 10
SELECT DISTINCT e.env FROM events e
INSERT INTO notes (body) VALUES ('done')
SELECT max(m.value) FROM metrics m WHERE m.env IN ('a', 'b')
"""

PATHS = r"""
README.md
src/env.py
src/config/environment.ts
.env.example
config/.env.template
.github/workflows/ci.yml
docs/secrets.md
src/secrets.py
k8s/secrets.example.yaml
infra/main.tf
certs/ca.pem
keys/id_rsa.pub
src/hooks/useKey.ts
tests/test_credentials.py
vite-env.d.ts
../other/setup.cfg
/usr/share/dict/words
~/notes/todo.txt
My Documents/plan 2.txt
文档/说明.md
"""

PROSE = r"""
Add .env support
.env is now ignored by git
Never commit config/master.key
This moves the token from .env to the vault.⏎⏎Closes the report about ~/.ssh/config.
Rotate the key in secrets.toml
## Setup⏎1. Copy `.env.example` to `.env`⏎2. Run `make`
The state file (terraform.tfstate) is now remote
Why is process.env empty?
Bitte die Datei .env nicht einchecken
请不要提交 .env 文件
"""

CONTENTS = r"""
import os⏎from dotenv import load_dotenv⏎⏎load_dotenv(".env")⏎
// Reads ../../.env⏎import { a } from '../../lib/a.js';⏎
#!/usr/bin/env bash⏎source .env⏎
FROM python:3.12⏎COPY . .⏎# not /root/.ssh/id_rsa⏎
services:⏎  web:⏎    env_file: ./.env⏎
/* Keys live in ~/.aws/credentials */⏎export {};
"""

FIRST = [
    *each("bash", "command", COMMANDS),
    *each("python", "code", CODE),
    *each("execute_sql", "query", QUERIES),
    *each("read_file", "path", PATHS),
    *each("create_pull_request", "body", PROSE, title="Tidy the settings"),
    *each("run_workflow", "description", PROSE, workflow="release.yml"),
    *each("write_file", "content", CONTENTS, path="src/new.txt"),
    *each("write_file", "content", ".env\n.env⏎\n*.key⏎.env⏎\n/.env", path=".gitignore"),
    *each("edit_file", "new_string", ".env.local\n*.tfstate", file_path="web/.dockerignore"),
    *each("grep", "pattern", ".env\n\\.env\nprocess\\.env\nid_rsa\nos.environ", path="src"),
    *each("glob", "pattern", "**/*.py\nsrc/**/*.{ts,tsx}\n*\n**/*.toml"),
    *each("web_search", "query", ".env\nhow to load .env in node\nterraform.tfstate\nmaster.key"),
    *each("fetch", "url", "https://example.com/docs/env\nhttps://example.com/?q=.env+file"),
    *each("translate", "id", "errors.missing.key\nuser.key\nsettings.title"),
    ("push_files", {"files": [{"path": ".gitignore", "content": "dist\n/.env\n"}]}),
    ("push_files", {"files": [{"path": "a.md", "content": "# Keys\nSee ~/.ssh/config\n"}]}),
    ("insert", {"rows": [{"key": "theme", "env": "prod", "price": "$5", "at": "01/02/2024"}] * 30}),
    ("create_issue", {"title": ".env", "labels": ["bug", "env", "secrets"]}),
]

MORE_COMMANDS = r"""
cd backend && poetry run pytest -x -q 2>&1 | tail -30
git diff --name-only origin/main...HEAD | xargs wc -l
git commit -am "chore: add .env.test to gitignore"
git commit --amend --message="Don't log secrets.yaml"
git -C services/api commit -m 'docs: explain .npmrc'
git merge --no-ff feature/x -m "Merge .env loader"
git show HEAD:src/settings.py | head -50
git blame -L 10,20 config/environments/production.rb
git ls-files | grep -i '\.env'
git ls-files | grep -E '\.(pem|key)$'
git status --porcelain | grep -v .env
git log --all --format='%h %s' -- docs/
git rebase origin/main
git restore --staged package-lock.json
gh pr edit 7 --body 'Rotates id_rsa on the bastion'
gh release create v2 --notes "Config moved from .env to TOML"
gh api repos/o/r/issues -f title="Support .env" -f body="See the docs"
gh run view 991 --log-failed
glab mr create -t "Drop .envrc" -d "We use mise"
echo "*.tfstate*" >> infra/.gitignore
echo .env >>.gitignore; cat .gitignore
echo -n '.envrc' >> .git/info/exclude
printf '%s\n' .env .venv dist > .dockerignore
tee -a .gitignore <<'END'⏎.env.*⏎!.env.example⏎END
cat <<EOF > docs/setup.md⏎Put your key in ~/.ssh/id_ed25519⏎EOF
sed -i '/^\.env$/d' .gitignore
sed -i 's|dotenv|python-dotenv|' requirements.txt
grep -c "^.env" .gitignore
grep -rIl 'import.meta.env' src
grep -rnE "(API|SECRET)_KEY" src --include=*.ts
egrep -i 'master\.key|credentials' docs/*.md
rg -l "tfstate" docs
rg --files -g '*.rs' | head
ag 'Rails.env' app
find src -type f -name '*.test.*' | wc -l
find . -maxdepth 2 -type d -not -name '.*'
fd -e md . docs
tree -L 2 -I 'node_modules|.git'
ls -d */
ls -la .github/*
head -n 5 data/*.csv
tail -f logs/app.log
cat package.json | jq '.scripts'
cat src/env.ts
cat README.md CHANGELOG.md
cp .env.example .env.sample
mv src/keys.py src/keymap.py
chmod +x scripts/*.sh
zip -r out.zip src -x '*.pyc'
diff -r a b --exclude=.env
npx eslint 'src/**/*.{js,jsx}' --fix
npx prettier --check .
pnpm add -D @types/node
yarn workspace web build
npm config get registry
node --version && npm --version
deno run --allow-env main.ts
bun test --watch=false
uv sync --frozen && uv run ruff check .
python -m http.server 8000
python manage.py migrate --plan
python scripts/train.py --env CartPole-v1 --seed 3
python - <<'PY'⏎import gym⏎w = gym.make("A")⏎print(w.env)⏎PY
python -c 'from app import cfg; assert cfg.env == "dev"'
ruby -e 'puts ENV.keys.sort'
php artisan route:list
mvn -q test -Dspring.profiles.active=dev
./gradlew assembleDebug
dotnet build -c Release
go env GOPATH
cargo clippy -- -D warnings
cmake -S . -B build && cmake --build build -j
docker ps --format '{{.Names}} {{.Status}}'
docker inspect -f '{{.Config.Env}}' web
docker logs --tail 100 api
docker compose exec db psql -U app -c 'select c.key from config c'
kubectl describe deploy web -n prod
kubectl set env deploy/web LOG=debug
helm upgrade web ./chart --set image.tag=1.2 --set app.env=prod
terraform fmt -recursive && terraform validate
ansible-playbook site.yml --check
aws sts get-caller-identity
gcloud config list
redis-cli get session:42
mysql -e "SELECT u.name FROM users u JOIN envs e ON u.env = e.id"
curl -X POST localhost:8000/api -H 'Content-Type: application/json' -d '{"env":"dev","key":"a"}'
wget -qO- https://example.com/install.txt | head
ps aux | grep -i node
lsof -i :3000
df -h && free -m
export APP_ENV=test && make check
printenv PATH
date +%F && uname -a
while read -r l; do echo "$l"; done < list.txt
test -d build || mkdir build
openssl x509 -in certs/site.crt -noout -dates
"""

MORE_CODE = r"""
parser.add_argument("--env", default="dev")⏎args = parser.parse_args()⏎run(args.env)
for d in deploys:⏎    counts[d.env] += 1
match target.env:⏎    case "prod": pass
stage = release.env.upper()
logger.info("using %s", conf.env)
with ctx.env as e:⏎    pass
sorted(nodes, key=lambda n: (n.env, n.name))
if not node.key:⏎    continue
while cur and cur.key < k:⏎    cur = cur.right
root.key, child.key = child.key, root.key
return {entry.key: entry.value for entry in entries}
subprocess.run(cmd, env={**os.environ, "A": "1"})
print("env:", spec.env)
warnings.warn("No .env file; using defaults")
class A:⏎    env: str = "dev"⏎    def f(self): return self.cfg.env
import pandas as pd⏎df = pd.read_csv("sales.csv")⏎print(df.describe())
plt.plot(x, y ** 2)⏎plt.savefig("out/plot.png")
for p in Path("src").glob("**/*.py"):⏎    print(p)
m = re.match(r"^(.*?)\.(\w+)$", name)
json.dump(result, open("result.json", "w"), indent=2)
template = jinja.env.get_template("a.html")
x = a.env if a else None
items.map(i => i.key)
list.map((row) => <Row key={row.key} />)
switch (e.key) { case "a": break; }
const isProd = app.env === "production";
export default { env: config.env };
throw new Error("Set API_URL in .env");
// TODO: read this from .env⏎const port = 3000;
await fetch(`${base.env}/api`)
let v = std::env::var("HOME")?;
cmd.Env = append(os.Environ(), "A=1")
puts request.env["PATH_INFO"]
System.out.println(entry.key);
"""

MORE_QUERIES = r"""
SELECT a.env AS stage FROM apps a
SELECT id FROM jobs j WHERE j.env <> 'dev' AND j.key LIKE 'a%'
SELECT CASE WHEN s.env = 'prod' THEN 1 ELSE 0 END FROM services s
SELECT COUNT(DISTINCT h.env) FROM hosts h
SELECT row_number() OVER (PARTITION BY r.env ORDER BY r.at) FROM runs r
DELETE FROM cache c WHERE c.key IS NULL
UPDATE apps a SET a.env = 'test' WHERE a.id = 3
CREATE INDEX ON settings (key)
WITH x AS (SELECT * FROM t) SELECT x.env FROM x
SELECT name FROM files WHERE name LIKE '%.csv'
EXPLAIN SELECT o.* FROM orders o
MATCH (s:Service) RETURN s.env
"""

MORE_PATHS = r"""
app/models/api_key.rb
config/environments/test.rb
lib/secrets_manager.ts
.env.dist
.editorconfig
.vscode/settings.json
docs/ssh/keys.md
charts/web/templates/secret.yaml
charts/web/values.yaml
terraform/variables.tf
terraform/terraform.tfvars.example
src/auth/credentials.go
public/keyboard.svg
tests/fixtures/cert.pem
environment.yml
/etc/hosts
/var/log/syslog
C:\Users\me\project\main.cs
./scripts/../Makefile
notes/2024 Q3/key results.md
"""

MORE_PROSE = r"""
Remove .env from the repository
.npmrc should not be published
See infra/terraform.tfstate for why this broke
Steps:⏎- delete ~/.kube/config⏎- log in again
Thanks! I put mine in /home/me/app/.env
fix(env): read .env.production first
Is id_rsa still needed?
`.env` wasn't loaded in CI
"""

SECOND = [
    *each("terminal", "command", MORE_COMMANDS),
    *each("run_code", "code", MORE_CODE),
    *each("run_query", "sql", MORE_QUERIES),
    *each("open_file", "file_path", MORE_PATHS),
    *each("send_message", "text", MORE_PROSE, channel="#dev"),
    *each("git_commit", "message", MORE_PROSE),
    *each("replace", "old_text", ".env\n.env⏎.env.local", path="api/.gitignore"),
    *each("search_code", "q", "filename:.env\nprocess.env.PORT\nsecrets.toml\nconfig.env"),
    *each("set_option", "name", "app.env\ncache.key\neditor.fontSize"),
    *each("browse", "url", "https://example.com/blog/dotenv\nhttps://example.com/a#.env"),
    ("save_rows", {"rows": [{"file": f"img/{n}.png", "note": "~5 min"} for n in range(60)]}),
    ("add_todo", {"items": ["Add .env to .gitignore", "Rotate server.key", "Ship"]}),
]

LAST_COMMANDS = r"""
git fetch --prune && git branch -vv
git diff --stat && git diff --cached
git add src tests && git commit -m 'Read DATABASE_URL from .env' && git push
git commit --no-verify -m "Untrack terraform.tfstate"
git log -p -3 -- src/config.ts
git cherry-pick 4f2a9c1
git stash list
git remote -v
git config --get user.email
git worktree add ../hotfix main
gh pr checks --watch
gh pr review 3 --approve --body "LGTM, but drop the .env"
gh issue comment 4 -b "Check your ~/.aws/config"
gh repo clone example/app
echo "" >> .gitignore && echo "# secrets" >> .gitignore && echo ".env" >> .gitignore
echo 'config/master.key' >> .gitignore
echo "Copy .env.example to .env" >> README.md
grep -q .env .gitignore && echo ignored
grep -rn "load_dotenv" .
grep -R "secrets.toml" docs -l
grep -n 'id_rsa' Dockerfile
rg 'settings\.env' -C 2
rg -i todo --stats
cat .dockerignore .prettierignore
cat pyproject.toml | head -40
cat docker-compose.yml
cat ~/.bashrc
less CONTRIBUTING.md
ls -lh dist/*.whl
ls ../
stat Makefile
find . -name node_modules -prune -o -name '*.ts' -print
find . -mtime -1 -type f
sort names.txt | uniq -c | sort -rn | head
cut -d, -f2 users.csv
sed -e 's/.*=//' -e '/^#/d' defaults.ini
awk '/ERROR/ {n++} END {print n}' app.log
xargs -n1 basename < files.txt
touch src/__init__.py
rm -f *.log
cp -r templates/* out/
ln -s ../shared shared
tar -xzf data.tar.gz -C data
unzip -l bundle.zip
npm ci && npm test -- --watchAll=false
npx tsc --noEmit -p tsconfig.json
npx vite build --mode staging
npx wrangler deploy --env preview
node scripts/seed.js --count=10
pip list --outdated
pip install -e '.[dev,test]'
python -m pytest tests/unit/test_keys.py::test_rotate -vv
python -m mypy --strict src
python -c "from pkg import env; print(env.__file__)"
tox -e py311
black . && isort .
alembic upgrade head
bundle exec rspec spec/models
bin/rails db:migrate RAILS_ENV=test
go vet ./... && go build -o bin/app ./cmd/app
cargo run --release -- --help
swift build
make lint test
docker images | grep app
docker compose logs -f worker
docker system df
kubectl get pods -A -o wide
kubectl apply -f k8s/deployment.yaml
kubectl get deploy web -o json | jq '.spec.template.spec.containers[].env'
helm lint charts/web
terraform init -upgrade
pulumi preview
systemctl status nginx
journalctl -u app --since today
curl -I https://example.com
dig +short example.com
which python3 node
echo $PATH | tr ':' '\n'
sleep 2; echo done
time ./bench --iterations 100
ffmpeg -i in.mov -vf scale=640:-1 out.mp4
pandoc notes.md -o notes.pdf
"""

LAST_CODE = r"""
print(vars(args), args.env, sep="\n")
name = f"{svc.name}-{svc.env}"
assert resp.json()["env"] == app.env
if opts.env in ("dev", "test"):⏎    debug = True
result = [r for r in runs if r.env != "prod"]
trainer.env.close()
wrapped = Monitor(base.env)
def key(x): return x.key
heapq.heappush(h, (item.key, item))
click.echo(f"Deploying to {ctx.obj.env}")
sys.exit("No .env found")
x: int = len(state.env)
import numpy as np⏎print(np.arange(6).reshape(2, 3) * 2)
print(sorted(glob.glob("*.csv")))
Path("out.txt").write_text("done")
df["env"].value_counts()
cache[req.key] = resp
log.debug("env=%s", job.env)
const { env } = process;
if (!globalThis.env) return;
el.addEventListener("keydown", ev => console.log(ev.key));
return next(server.env);
module.exports = (api) => ({ cache: api.env("test") });
let name = cfg.env.clone();
"""

LAST_QUERIES = r"""
SELECT b.env, avg(b.seconds) FROM builds b GROUP BY 1
SELECT * FROM flags f ORDER BY f.env DESC, f.key
SELECT 1 FROM t WHERE t.env IS NOT NULL
SELECT lower(p.env) FROM projects p
SELECT k.key FROM api_keys k LIMIT 0
ALTER TABLE runs ADD COLUMN env text
SELECT u.id FROM users u LEFT JOIN teams t USING (id)
SELECT d.name || '-' || d.env FROM deploys d
"""

LAST_PATHS = r"""
src/lib/env.server.ts
app/settings/production.py
.env.local.example
docs/adr/0004-secrets.md
internal/keystore/store.go
package-lock.json
Dockerfile.dev
.github/dependabot.yml
deploy/service.yaml
assets/fonts/Inter.woff2
/tmp/build/output.log
~/projects/site/index.html
migrations/0007_add_key.sql
tests/data/empty.json
"""

LAST_PROSE = r"""
The app now falls back to .env.local
Please review; nothing in ~/.ssh is touched.
Why: credentials.json was checked in by mistake.
Docs: describe hostkit.toml
Bump dotenv to 16
Le fichier .env est ignoré
Notes⏎⏎* moved certs/server.key to the vault⏎* done
Meeting at 10/11, bring the Q3 numbers
"""

THIRD = [
    *each("shell", "cmd", LAST_COMMANDS),
    *each("execute", "code", LAST_CODE),
    *each("exec_sql", "statement", LAST_QUERIES),
    *each("view", "filename", LAST_PATHS),
    *each("send_email", "body", LAST_PROSE, to="team@example.com"),
    *each("create_issue", "title", LAST_PROSE),
    *each("append", "text", LAST_PROSE, path="NOTES.md"),
    *each("append", "text", ".env⏎\n*.pem\nsecrets.toml", path=".gitignore"),
    *each("bash", "description", LAST_PROSE, command="make"),
    *each("search", "query", "dotenv vs direnv\n.npmrc\nwhat is a .pem file\nssh config"),
    *each("find_files", "glob", "*.py\n**/*.test.ts\ndocs/**\n*.{yml,yaml}"),
    *each("get", "url", "https://example.com/keys/1\nhttps://example.com/v2/secrets"),
    *each("weather", "city", "Oslo\nSão Paulo\n東京\nSt. John's"),
    *each("calculate", "expression", "2 * (3 + 4)\n10 / 4\nsqrt(2)\na.b + c.d"),
    *each("redis_get", "key", "user:1\nconfig.key\nfeature/env\nsession.*"),
    *each("navigate", "selector", "#main .env\ninput.key\ndiv > a[href]\n.btn-primary"),
    *each("tag", "value", "v1.2.3\nenv:prod\n$12.50\n~3 days\n50%"),
]

BATCHES = {"first": FIRST, "second": SECOND, "third": THIRD}
