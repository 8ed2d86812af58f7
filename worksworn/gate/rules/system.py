"""Rules about the operating system: privileges, processes, services, accounts, the network, power and disks."""

import re

from worksworn.gate.calls import Call
from worksworn.gate.outputs import SERVICE
from worksworn.gate.rules.rule import Rule
from worksworn.gate.syntax import OWN_JOB

_REGISTRY = re.compile(r"hk(?:lm|cu|cr|u|cc):|(?:[\w.\\]+\\)?registry::", re.I)
_WORLD_WRITABLE_OR_SETUID = re.compile(
    r"0?[0-7]{2}[2367]|[2-7][0-7]{3}|(?:.*,)?(?:[ug]*+[ao][ugoa]*+[+=][rxX]*+w|[ugoa]*+[+=][rwx]*+s).*"
)


def _targets_another_process(call: Call) -> bool:
    return not call.operands or any(operand != OWN_JOB for operand in call.operands)


def _in_registry(call: Call) -> bool:
    return any(map(_REGISTRY.match, (*call.operands[:2], *call.values("-path", "-literalpath"), call.stdin)))


def _grants_broad_access(call: Call) -> bool:
    return any(len(mode) < 40 and _WORLD_WRITABLE_OR_SETUID.fullmatch(mode) for mode in call.operands[:1])


def _cmdlets(verbs: str, nouns: str) -> str:
    """Return a pattern that matches every ``verb-noun`` combination."""
    return "|".join(f"{verb}-{noun}" for verb in verbs.split() for noun in nouns.split())


DISK = Rule(
    "disk",
    "This would format, partition, mount or overwrite a disk",
    asks=("mkfs.xfs /dev/sdb", "cat a.img > /dev/sda", "parted /dev/sda rm 1", "PS> Initialize-Disk 2"),
    allows=("lsblk -f", "parted /dev/sda print", "mount", "wipefs /dev/sda", "mkfs.ext4 test.img"),
    patterns=(
        "mkfs|mke2fs|mkswap|mkdosfs|mkntfs|newfs !-V|--version|-n !~*.img|*.raw",
        "fdisk|sfdisk|gdisk|cfdisk * !-l|--list|-d|--dump|-J|--json",
        "sgdisk -Z|-z|-o|-n|-d|-t|--zap|--zap-all|--clear|--new|--delete",
        "parted * !-l|--list !~print",
        "parted ~mklabel|mkpart|rm|resizepart|set",
        "wipefs -a|--all|-o|--offset !-n|--no-act",
        "blkdiscard|resize2fs|xfs_repair|e2fsck|fsck|diskpart|swapoff|umount !-n|-N|--version",
        "mount|swapon *",
        "mount|swapon -a",
        "badblocks -w",
        "hdparm --security-erase|--security-erase-enhanced",
        "nvme format|sanitize",
        "lvremove|vgremove|pvremove|pvcreate|lvcreate|vgcreate|lvreduce|lvresize|lvextend",
        "mdadm --create|-C|--stop|-S|--zero-superblock|--fail|--remove",
        "cryptsetup luksformat|erase|lukserase|lukskillslot|luksremovekey|reencrypt",
        "zpool|zfs create|destroy|rollback|labelclear",
        "btrfs subvolume|device delete|remove",
        "diskutil erase*|partitiondisk|reformat|zerodisk|secureerase|unmount*",
        "diskutil apfs delete*|erase*",
        "format ?:*",
        "cipher /w",
        "chkdsk /f|/r",
        "vssadmin|wbadmin delete",
        "grub-install",
        "bcdedit /set|/delete|/deletevalue|/default|/import",
        "format-volume|"
        + _cmdlets("clear initialize set", "disk")
        + "|"
        + _cmdlets("new remove resize set", "partition"),
        _cmdlets("enable disable", "bitlocker"),
    ),
)
RULES = (
    Rule(
        "privileges",
        "This command runs with elevated privileges or as another user",
        asks=("sudo ls", "su -c id", "PS> Start-Process cmd -Verb RunAs"),
        allows=("which sudo", "sudo --version", "PS> Start-Process notepad"),
        patterns=(
            "sudo !-l|--list|-V|--version|-k|-K",
            "sudo * !-l|--list",
            "doas|pkexec|su|runuser|sudoedit|run0|gsudo|runas|nsenter|setcap|psexec !--version",
            "start-process -verb=runas|runasuser",
            "start-process -credential",
            "docker run|exec --privileged",
        ),
        skip_in_container=True,
    ),
    Rule(
        "kill-process",
        "This command kills processes that it did not start",
        asks=("kill 4242", "pkill node", "npx kill-port 3000", "PS> (Get-Process node).Kill()"),
        allows=("kill -0 4242", "kill -l", "fuser 80/tcp", "./serve & pid=$!; make e2e; kill $pid"),
        patterns=(
            ("kill !-0|-l|-L|--list !-s|-n|--signal=0", _targets_another_process),
            "pkill|killall|killall5|skill|xkill|kill-port|fkill|tskill|pskill !-0|-l|--list|-V|--version !--signal=0",
            "fuser -k|--kill",
            "taskkill|stop-process|.kill|.terminate|.closemainwindow !-0",
            "remove-ciminstance|remove-wmiobject",
            "foreach-object kill",
            "wmic process ~delete|terminate",
            "invoke-cimmethod|invoke-wmimethod -methodname|-name=terminate",
            "docker|docker-compose kill",
            "docker container|compose kill",
            "tmux kill-server|kill-session",
            "wsl --shutdown|--terminate|--unregister",
            "loginctl kill-*|terminate-*",
        ),
    ),
    Rule(
        "service",
        "This command starts, stops or reconfigures a service",
        asks=("systemctl stop ssh", "brew services restart redis", "/etc/init.d/nginx stop", "PS> net stop Spooler"),
        allows=("systemctl is-active ssh", "service --status-all", "PS> sc.exe query Spooler"),
        patterns=(
            "systemctl ~* !status|show*|cat|list-*|is-*|get-*|help|reboot|poweroff|halt|suspend|hibernate|kexec",
            "service|rc-service|invoke-rc.d * * !~status|configtest",
            "init.d * !~status|configtest",
            "update-rc.d|chkconfig|rc-update * * !--list",
            "launchctl load|unload|start|stop|bootstrap|bootout|enable|disable|kickstart|remove|kill|submit",
            "brew services start|stop|restart|run|kill",
            "snap|supervisorctl|pm2|sv|initctl stop|restart|reload|delete|kill|shutdown|disable",
            "apachectl|apache2ctl|pg_ctl ~stop|restart|reload|graceful",
            "supervisorctl|snap|initctl start",
            "pm2 startup",
            "pg_ctlcluster ~stop|restart",
            "nginx -s",
            "redis-cli|mysqladmin ~shutdown",
            "sc ~config|create|delete|start|stop|pause|failure|sdset",
            "net|net1 start|stop|pause *",
            "nssm install|remove|start|stop|restart|set",
            "iisreset !/status",
            "wmic service ~call|delete",
            (".stop|.start|.pause", lambda call: call.stdin == SERVICE),
            _cmdlets("start stop restart suspend resume set new remove", "service"),
        ),
    ),
    Rule(
        "schedule",
        "This command creates, changes or removes a scheduled job",
        asks=("crontab jobs.txt", "echo make | at now + 1 hour", "PS> Disable-ScheduledTask -TaskName A"),
        allows=("crontab -u www -l", "atq", "PS> Get-ScheduledTask"),
        patterns=(
            "crontab !-l|-T|-V",
            "at|batch|atrm !-l|-c|-V",
            "systemd-run",
            "schtasks /create|/delete|/change|/run|/end",
            _cmdlets("register unregister set enable disable start stop", "scheduledtask scheduledjob"),
        ),
    ),
    Rule(
        "account",
        "This command changes a user account, a group or a password",
        asks=("usermod -aG docker dev", "passwd dev", "PS> net user dev /delete", "PS> New-LocalUser dev"),
        allows=("getent passwd", "passwd -S", "PS> net user dev", "PS> net localgroup Administrators"),
        patterns=(
            "useradd|userdel|usermod|adduser|deluser|groupadd|groupdel|groupmod|addgroup|delgroup|gpasswd|chpasswd",
            "newusers|vipw|sysadminctl|chfn",
            "passwd|chage|chsh|visudo !-S|--status|--list|-c|--check !-l",
            "passwd -l",
            "dscl -create|-delete|-append|-passwd|-change",
            "net|net1 user|localgroup|group /add|/delete|/del|/active|/expires|/passwordchg",
            "net|net1 accounts /maxpwage|/minpwage|/minpwlen|/lockoutthreshold",
            "net|net1 user * *",
            "wmic useraccount|group ~set|delete|call",
            _cmdlets("new remove set rename enable disable", "localuser localgroup aduser adgroup adaccount"),
            _cmdlets("add remove", "localgroupmember adgroupmember") + "|set-adaccountpassword",
        ),
        skip_in_container=True,
    ),
    Rule(
        "firewall",
        "This command changes firewall, network or security settings",
        asks=(
            "iptables -F",
            "ufw allow 22",
            "ip link set eth0 down",
            "PS> netsh advfirewall set allprofiles state off",
        ),
        allows=("iptables -nL", "ufw status", "ip addr", "PS> netsh advfirewall show allprofiles"),
        patterns=(
            "iptables|ebtables -A|-D|-I|-R|-F|-X|-P|-N|-Z|--append|--delete|--insert|--flush|--policy|--delete-chain",
            "iptables-restore|ip6tables-restore|ifdown|ifup|setenforce",
            "nft add*|delete*|flush*|insert*|replace*|create*|destroy*",
            "nft -f|--file !-c|--check",
            "ufw ~* !status|show|version|app|help",
            (
                "firewall-cmd",
                lambda call: any(re.match("--(?:add|remove|set|reload|panic|new|del|change)", o) for o in call.options),
            ),
            "pfctl -d|-e|-f|-F !-n",
            "ip|route|nmcli|tc ~add|del|delete|flush|set|replace|change|modify|down|off",
            "ifconfig * ~up|down",
            "netsh ~add|delete|set|reset|import",
            _cmdlets(
                "new remove set enable disable", "netfirewallrule netfirewallprofile netadapter netipaddress netroute"
            ),
            _cmdlets("set add remove", "mppreference") + "|set-dnsclientserveraddress|enable-psremoting",
            "import-certificate|import-pfxcertificate|update-ca-certificates|update-ca-trust",
            "certutil /addstore|/delstore",
        ),
    ),
    Rule(
        "registry",
        "This command changes a system-wide setting or the Windows registry",
        asks=(
            "sysctl -w vm.swappiness=1",
            "PS> reg add HKCU\\A /v B /d 1",
            "PS> Set-ItemProperty HKLM:\\A -Name B -Value 1",
        ),
        allows=("sysctl -a", "PS> reg query HKCU\\A", "PS> Get-ItemProperty HKLM:\\A"),
        patterns=(
            "reg add|delete|import|restore|load|unload|copy",
            "regedit|regsvr32 !/e",
            (_cmdlets("new remove set rename clear copy move", "item itemproperty"), _in_registry),
            "microsoft.win32.registry::setvalue",
            "environment::setenvironmentvariable * * *machine*|*user*",
            "sysctl ~*=*",
            "sysctl -w|-p|--system|--load",
            "modprobe|insmod|rmmod * !-n",
            "timedatectl|hostnamectl|localectl set-*",
            "date -s|--set !-I",
            "set-date|set-timezone|rename-computer",
        ),
    ),
    Rule(
        "acl",
        "This command changes file permissions or ownership",
        asks=("setfacl -m u:dev:rw a", "chmod -R 777 .", "chmod u+s tool", "PS> icacls a /reset"),
        allows=("getfacl a", "chmod -R u+w .", "chmod 755 tool", "PS> icacls a /verify"),
        patterns=(
            "setfacl|nfs4_setfacl|takeown|set-acl|.setaccesscontrol|chattr !--test",
            "icacls|cacls /grant|/deny|/remove|/reset|/setowner|/inheritance|/restore|/setintegritylevel|/g|/p|/r|/d",
            ("chmod", _grants_broad_access),
            "chmod +a",
            "chown root|root:*",
            _cmdlets("grant revoke", "smbshareaccess") + "|new-smbshare",
        ),
        skip_in_container=True,
    ),
    Rule(
        "execution-policy",
        "This command changes PowerShell's execution policy, which controls which scripts may run",
        asks=("PS> Set-ExecutionPolicy Bypass", "pwsh -c 'Set-ExecutionPolicy Bypass'"),
        allows=("PS> Get-ExecutionPolicy", "PS> pwsh -ExecutionPolicy Bypass -File build.ps1"),
        patterns=("set-executionpolicy",),
    ),
    Rule(
        "power",
        "This command shuts down, restarts or suspends the computer, or changes its power settings",
        asks=("shutdown -h now", "systemctl reboot", "PS> Restart-Computer"),
        allows=("last reboot", "./scripts/shutdown.sh", "PS> powercfg /list"),
        patterns=(
            "shutdown|reboot|poweroff|halt|logoff|pm-suspend|rtcwake|stop-computer|restart-computer !--show",
            "systemctl|loginctl reboot|poweroff|halt|suspend|hibernate|kexec",
            "init|telinit 0|1|6",
            "pmset * !-g",
            "powercfg /change|/x|/setactive|/s|/hibernate|/h|/delete|/setacvalueindex|/setdcvalueindex",
            "rundll32 ~*setsuspendstate*|*exitwindows*",
            "wmic os ~reboot|shutdown",
        ),
    ),
    DISK,
)
